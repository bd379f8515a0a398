//! `amr token` and `amr trust`.

use amr_base::{Error, Result};
use amr_secretary::Scope;
use serde_json::json;

use crate::{
    cli::{
        args::{TokenCommand, TokenScope},
        invocation::Invocation,
    },
    server::Address,
    terminal::{self, confirm, say},
};

pub fn token(cli: &mut Invocation, command: TokenCommand) -> Result<()> {
    let (room, me) = cli.create()?;
    match command {
        TokenCommand::Add { name, scope } => {
            let scope = match scope {
                TokenScope::Inject => Scope::Inject,
                TokenScope::Seat => Scope::Seat,
            };
            let (name, token) = room.access().add_token(&me, &name, scope)?;
            let has_listener = room.settings().powers.webhook_port.is_some();
            cli.report(&json!({ "name": name, "scope": scope, "token": token }), |_| {
                say(&token);
                terminal::warn("Only its hash is stored, so it cannot be shown again.");
                if !has_listener {
                    terminal::warn("Nothing listens for it yet: set `orchestrator.webhook_port` in amr.yaml, run `amr trust`, and start the server again.");
                }
            })
        }
        TokenCommand::Revoke { name } => {
            let name = room.access().revoke_token(&me, &name)?;
            cli.report(&json!({ "name": name }), |_| say(format!("Revoked {name}.")))
        }
        TokenCommand::List => {
            let tokens = room.access().tokens(&me)?;
            let listed: Vec<_> = tokens.iter().map(|token| json!({ "name": token.name, "scope": token.scope, "added": token.added })).collect();
            cli.report(&json!({ "tokens": listed }), |_| {
                for token in &tokens {
                    let added = token.added.strftime("%Y-%m-%d");
                    say(format!("{:<20} {:<6}  {added}", token.name, token.scope.to_string()));
                }
                if tokens.is_empty() {
                    say("No tokens. `amr token add NAME --scope inject|seat` makes one.");
                }
            })
        }
    }
}

pub fn trust(cli: &mut Invocation) -> Result<()> {
    let (room, me) = cli.create()?;
    if !me.is_visitor() {
        me.require_director("trust amr.yaml")?;
    }
    let file = room
        .settings_file()?
        .ok_or_else(|| Error::new("This project has no amr.yaml.", "There is nothing to trust."))?;
    let powers = file.settings.powers.describe();
    let listed = powers.join("\n");
    if !cli.global.json {
        say(format!("{} asks to:", file.path.display()));
        let nothing = "Do nothing that needs your trust.";
        terminal::quote(if powers.is_empty() { nothing } else { &listed });
    }
    if me.is_visitor() {
        cli.evidence = format!("amr.yaml asks to:\n{listed}");
        cli.confirm_if_shared_terminal()?;
    } else {
        confirm(cli.global.yes || file.is_trusted, "Trust this exact content?")?;
    }
    let (room, me) = cli.create()?;
    room.access().trust(&me, &file)?;
    let is_served =
        file.settings.powers.webhook_port.is_some() || !file.settings.powers.bridges.is_empty();
    if is_served && !file.is_trusted && Address::find(room)?.is_some() {
        terminal::warn(
            "The server takes its port and bridges only as it starts: run `amr down`, then `amr up`.",
        );
    }
    cli.report(&json!({ "path": file.path, "powers": powers }), |_| {
        say("Trusted. Any change to the file needs your trust again.")
    })
}
