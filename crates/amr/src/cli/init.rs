//! `amr init`.

use std::path::Path;

use amr_ide::{
    Profile,
    setup::{Change, Effect, Site},
};
use amr_room::Result;
use amr_secretary::Refusal;
use serde::Serialize;
use serde_json::json;

use super::{
    args::Init,
    invocation::Invocation,
    output::{BOLD, DIM, Line, say},
};

#[derive(Serialize)]
struct Connection {
    ide: &'static str,
    seat: Option<String>,
    files: Vec<Change>,
    #[serde(skip)]
    profile: &'static Profile,
}

pub fn run(cli: &mut Invocation, args: &Init) -> Result<()> {
    let site = Site::here(&cli.place()?.project)?;
    if args.print {
        let server = json!({ "command": site.program, "args": ["mcp", "--project", site.project] });
        let snippet = json!({ "mcpServers": { "amr": server } });
        return cli.report(&snippet, |snippet| say(format!("{snippet:#}")));
    }
    let plan = |profile: &'static Profile| {
        Ok(Connection { ide: &profile.id, seat: None, files: profile.plan(&site)?, profile })
    };
    let mut connections = chosen(args, &site)?.into_iter().map(plan).collect::<Result<Vec<_>>>()?;
    if !args.dry_run {
        let (room, me) = cli.create()?;
        me.require_director("change IDEs' settings")?;
        for connection in &mut connections {
            connection.files.iter().try_for_each(Change::apply)?;
            connection.seat = Some(room.reserve_seat(connection.ide)?);
        }
    }
    let report = json!({ "project": site.project, "dry_run": args.dry_run, "ides": connections });
    cli.report(&report, |_| describe(&connections, &site, args.dry_run))
}

fn chosen(args: &Init, site: &Site) -> Result<Vec<&'static Profile>> {
    let named = args.ides.iter().map(|name| Profile::find(name)).collect::<Result<Vec<_>>>()?;
    let is_chosen = |profile: &&Profile| match &named[..] {
        [] => profile.is_installed(site),
        named => named.iter().any(|named| named.id == profile.id),
    };
    let chosen: Vec<&Profile> = Profile::all().iter().filter(is_chosen).collect();
    if chosen.is_empty() {
        return Err(Refusal::new(
            "No IDE that AMR knows was found on this machine.",
            "Name them, as in `amr init codex claude gemini`, or use `amr init --print` for any other MCP client.",
        ));
    }
    Ok(chosen)
}

fn describe(connections: &[Connection], site: &Site, dry_run: bool) {
    for connection in connections {
        let seat =
            connection.seat.as_ref().map(|seat| format!(", seat {seat}")).unwrap_or_default();
        Line::new().styled(BOLD, &connection.profile.name).plain(seat).print();
        for change in &connection.files {
            let (verb, remark) = match (change.effect, dry_run) {
                (Effect::Create, true) => ("would create", ""),
                (Effect::Create, false) => ("created", ""),
                (Effect::Update, true) => ("would update", ""),
                (Effect::Update, false) => ("updated", ""),
                (Effect::Unchanged, _) => ("up to date", ""),
                (Effect::LeaveShared, _) => {
                    ("left alone", "  git tracks it, so no path of this machine goes in")
                }
            };
            let remark = if change.private { "  kept out of git" } else { remark };
            Line::new()
                .plain(format!("  {verb:<12} {}", short(&change.path, site)))
                .styled(DIM, remark)
                .print();
        }
        Line::new().styled(DIM, format!("  {}", connection.profile.after_init)).print();
    }
    if !dry_run {
        let names: Vec<&str> =
            connections.iter().map(|connection| connection.profile.name.as_str()).collect();
        say(format!("\nConnected {}. Restart them if they are open.", names.join(", ")));
        say("Then: amr meet \"Your question\" --wait");
    }
}

fn short(path: &Path, site: &Site) -> String {
    match (path.strip_prefix(&site.project), path.strip_prefix(&site.home)) {
        (Ok(inside), _) => inside.display().to_string(),
        (_, Ok(at_home)) => Path::new("~").join(at_home).display().to_string(),
        _ => path.display().to_string(),
    }
}
