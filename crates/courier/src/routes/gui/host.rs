//! Which process shows the seat's window, and by which backend it is reached.

use amr_gui::{Backend, Signs};
use amr_ide::{
    Profile,
    process::{self, Process},
};
use amr_secretary::GuiBackend;

use super::Errand;

/// The IDE that started the seat's server; or the one program that the settings name.
pub fn find(errand: &Errand, signs: &Signs) -> Result<Process, String> {
    let Some(name) = &errand.options.program else {
        let is_daemon =
            |it: &Process| Profile::get(&errand.ide).is_some_and(|ide| ide.is_shared_host(it));
        let is_main = |it: &Process| {
            signs.programs.iter().any(|name| it.is_named(name)) && !it.is_helper() && !is_daemon(it)
        };
        let parent = errand.parent.filter(|parent| parent.is_alive());
        return parent.and_then(|parent| process::lineage(parent.pid).find(is_main)).ok_or_else(|| {
            "its server was not started by a running desktop IDE; for a browser, set `gui.program`".into()
        });
    };
    let named = process::running(name).into_iter().filter_map(|it| process::lineage(it.pid).next());
    let mut mains: Vec<Process> = named.filter(|it| !it.is_helper()).collect();
    if mains.len() > 1 && errand.options.backend != Some(GuiBackend::Native) {
        let is_wanted = |port: u16| errand.options.port.is_none_or(|wanted| wanted == port);
        let has_port = |it: &Process| debugging_port(it).is_some_and(is_wanted);
        if mains.iter().any(has_port) {
            mains.retain(has_port);
        }
    }
    match <[Process; 1]>::try_from(mains) {
        Ok([only]) => Ok(only),
        Err(mains) if mains.is_empty() => Err(format!("{name} is not running")),
        Err(mains) => Err(format!("{name} is running {} times", mains.len())),
    }
}

/// On Linux, Chromium joins its arguments into one.
fn debugging_port(process: &Process) -> Option<u16> {
    let mut words = process.arguments.iter().flat_map(|argument| argument.split(' '));
    words.find_map(|word| word.strip_prefix("--remote-debugging-port=")?.parse().ok())
}

/// The backend, and its name.
pub fn connect(errand: &Errand, host: &Process) -> Result<(Box<dyn Backend>, String), String> {
    let (pid, options) = (host.id.pid, &errand.options);
    let port = match (options.backend, options.port.or_else(|| debugging_port(host))) {
        (Some(GuiBackend::Native), _) | (None, None) => {
            return Ok((amr_gui::connect_native(pid)?, amr_gui::NATIVE_NAME.to_owned()));
        }
        (Some(GuiBackend::Cdp), None) => {
            return Err("the IDE has no debugging port; start it with `amr run IDE --cdp`".into());
        }
        (_, Some(0)) => match amr_gui::ports_of(pid)?[..] {
            [only] => only,
            _ => return Err("its debugging port is not known; set `gui.port`".into()),
        },
        (_, Some(port)) => port,
    };
    Ok((amr_gui::connect_cdp(pid, port)?, format!("CDP, on the process's own port {port}")))
}
