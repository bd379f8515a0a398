//! What a server or a hook can tell of the IDE window that started it.

use std::path::Path;

use amr_base::variable;
use amr_ide::{
    Application, Profile,
    agent::ON_CALL_VARIABLE,
    process::{self, Process},
    vscode,
};

use crate::{Client, Connection, Host};

/// The variables that waking a seat needs. They are stored, so no list here may name a secret.
const PROGRAM_VARIABLES: [&str; 2] = ["PATH", "HOME"];
/// The variables that reaching a window and showing a notification need.
const DESKTOP_VARIABLES: [&str; 5] =
    ["DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"];
/// The variables that describe one window, and so mean nothing in a daemon that serves several.
const WINDOW_VARIABLES: [&str; 2] = ["TMUX", "TMUX_PANE"];

/// The processes above this one.
pub struct Origin {
    /// The nearest ancestor that is not a shell.
    pub parent: Option<Process>,
    /// The whole program that hosts the seat. Only an MCP server looks for it.
    pub application: Option<Application>,
}

impl Origin {
    pub fn find() -> Self {
        Self::above(0)
    }

    /// Finds the window, where this many processes stand between it and its shell.
    pub fn above(helpers: usize) -> Self {
        let mut ancestors = process::ancestors().skip(helpers).take(4);
        Self { parent: ancestors.find(|process| !process.is_shell()), application: None }
    }

    pub fn of_server() -> Self {
        Self { application: Application::find(process::ancestors()), ..Self::find() }
    }

    /// Whether another IDE started this. Several run hooks that they find in Claude Code's settings.
    pub fn is_other_than(&self, profile: &Profile) -> bool {
        let Some(parent) = &self.parent else { return false };
        if vscode::has_started_this_process()
            && [vscode::ID, vscode::RUNTIME].contains(&&*profile.id)
        {
            return profile.id != vscode::ID;
        }
        let is_other_editor = parent.is_editor() && !profile.programs.is_empty();
        let mut variables = profile.hooks.iter().flat_map(|dialect| &dialect.foreign_variables);
        let is_marked = variables.any(|name| variable(name).is_some());
        !profile.runs_as(parent) && (is_other_editor || is_marked || Profile::any_runs_as(parent))
    }

    pub fn is_alive(&self) -> bool {
        self.parent.as_ref().is_some_and(|parent| parent.id.is_alive())
    }

    /// Whether AMR has started the IDE itself.
    pub fn is_on_call() -> bool {
        variable(ON_CALL_VARIABLE).is_some()
    }

    pub fn is_headless(&self, profile: &Profile) -> bool {
        Self::is_on_call() || self.parent.as_ref().is_none_or(|parent| profile.is_headless(parent))
    }

    pub fn is_embedded(&self, profile: &Profile) -> bool {
        !Self::is_on_call() && self.parent.as_ref().is_some_and(|it| profile.is_embedded(it))
    }

    /// The parent process, if it is this IDE's own.
    fn host(&self, profile: &Profile) -> Option<Host> {
        let parent = self.parent.as_ref().filter(|parent| profile.runs_as(parent))?;
        let is_shared = profile.is_shared_host(parent) && !Self::is_on_call();
        Some(Host { id: parent.id, is_shared, program: parent.program.clone() })
    }

    /// Describes the window. `conversation` comes from the request or the hook's input, and is
    /// preferred to the one that the environment names.
    pub fn client(&self, ide: &str, folder: &Path, conversation: Option<String>) -> Client {
        let profile = Profile::get(ide);
        let host = profile.and_then(|profile| self.host(profile));
        let in_daemon = host.as_ref().is_some_and(|host| host.is_shared);
        let window_variable = |name: &str| if in_daemon { None } else { variable(name) };
        let mut names = [&PROGRAM_VARIABLES[..], &DESKTOP_VARIABLES].concat();
        if let Some(profile) = profile {
            names.extend(profile.home_env.iter().chain(&profile.socket_env).map(String::as_str));
        }
        if !in_daemon {
            names.extend(WINDOW_VARIABLES);
        }
        let inherited_conversation = || window_variable(profile?.conversation_env.as_deref()?);
        let variables = names.iter().filter_map(|&name| Some((name.to_owned(), variable(name)?)));
        let ide_and_process = profile.zip(self.parent.as_ref());
        let connection = Connection {
            is_headless: ide_and_process.is_some_and(|(ide, it)| ide.is_started_headless(it)),
            is_on_call: Self::is_on_call(),
            parent: self.parent.as_ref().map(|parent| parent.id),
            host,
            application: self.application.as_ref().map(|found| found.process.id),
            conversation: conversation.or_else(inherited_conversation),
            folder: std::path::absolute(folder).unwrap_or_default().display().to_string(),
            variables: variables.collect(),
            ..Connection::default()
        };
        let inherited_seat = window_variable("AMR_SEAT");
        Client { ide: ide.to_owned(), named_seat: None, inherited_seat, connection }
    }
}
