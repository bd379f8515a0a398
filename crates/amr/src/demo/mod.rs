//! `amr demo`: a whole meeting of scripted agents in a throwaway room.

mod agent;
mod script;

use std::{sync::Arc, time::Duration};

use amr_room::{Agenda, Place, Result, Room};
use amr_secretary::{Actor, Refusal};
use serde_json::json;
use tokio::sync::Notify;

use self::{
    agent::{Agent, broken},
    script::{PARTS, Part},
};
use crate::cli::{
    gate,
    keyboard::Keyboard,
    output::{self, BOLD, DIM, Line, NAME, say},
};

const DIRECTOR: &Actor = &Actor::Director;
const PACE: Duration = Duration::from_millis(1_200);

struct Stage {
    headless: bool,
    is_quiet: bool,
    keyboard: Option<Keyboard>,
    typed: Arc<Notify>,
}

pub fn play(headless: bool, as_json: bool) -> Result<()> {
    if !headless && !output::is_interactive() {
        return Err(Refusal::new(
            "The demo leaves the approval to you, and there is no terminal to ask on.",
            "Run `amr demo --headless` to have it play the Director too.",
        ));
    }
    let scratch = tempfile::Builder::new().prefix("amr-demo-").tempdir().map_err(broken)?;
    let place = Place::throwaway(scratch.path())?;
    let mut room = Room::create(&place)?;
    let typed = Arc::new(Notify::new());
    let on_line = typed.clone();
    let keyboard = (!headless).then(|| Keyboard::open(move || on_line.notify_one())).flatten();
    let stage = Stage { headless, is_quiet: as_json, keyboard, typed };
    let runtime = crate::mcp::runtime()?;
    let played = runtime.block_on(async {
        let mut agents = Vec::new();
        let played = tokio::select! {
            played = stage.hold_meeting(&place, &mut room, &mut agents) => played,
            _ = tokio::signal::ctrl_c() => Err(Refusal::new("The demo was interrupted.", "Its room has been removed.")),
        };
        for agent in agents {
            agent.leave().await;
        }
        played
    });
    runtime.shutdown_background();

    let minutes = room.minutes(DIRECTOR, &played?)?;
    if as_json {
        output::json(&json!({ "scripted": true, "minutes": minutes }));
    } else {
        let markdown = minutes.markdown();
        stage.heading(
            "minutes",
            "how `amr minutes` begins; the drafts, reviews, tally and dissent follow",
        );
        say(markdown.split("\n## Options").next().unwrap_or_default());
        say(
            "That meeting was scripted, and its room is gone. For a real one, run `amr init` in your project.",
        );
    }
    Ok(())
}

impl Stage {
    async fn hold_meeting(
        &self,
        place: &Place,
        room: &mut Room,
        agents: &mut Vec<Agent>,
    ) -> Result<String> {
        for part in &PARTS {
            agents.push(Agent::start(place, part.seat).await?);
        }
        let cast = || PARTS.iter().zip(agents.iter());
        let id = room
            .convene(DIRECTOR, Agenda { topic: script::TOPIC.to_owned(), ..Agenda::default() })?
            .id;
        self.show(&Line::new().plain("Three scripted agents meet in a throwaway room. No model is called; the room and its rules are real.\n"));
        self.show(
            &Line::new().styled(DIM, "$ ").styled(BOLD, format!("amr meet \"{}\"", script::TOPIC)),
        );

        self.heading("draft", "each writes alone; sealed until all are in");
        for (part, agent) in cast() {
            take_turn(agent).await?;
            agent.call("submit", json!({ "kind": "draft", "body": part.draft })).await?;
            self.speech(part.seat, "", part.draft).await;
        }

        self.heading(
            "review",
            "the drafts are shuffled, and the agents cannot see who wrote which",
        );
        for (part, agent) in cast() {
            let drafts = take_turn(agent).await?;
            let mut review = part.review.to_owned();
            for other in &PARTS {
                review = review.replace(
                    &format!("{{{}}}", other.seat),
                    &format!("Draft {}", label(&drafts, other)?),
                );
            }
            agent.call("submit", json!({ "kind": "review", "body": review })).await?;
            self.speech(part.seat, &format!(" (wrote {})", label(&drafts, part)?), &review).await;
        }

        self.heading("decision", "sealed ballots, each bound to the text that its seat read");
        for (part, agent) in cast() {
            let favourite = PARTS.iter().find(|other| other.seat == part.votes_for).unwrap_or(part);
            let choice = label(&take_turn(agent).await?, favourite)?;
            agent.call("vote", json!({ "choice": choice, "reason": part.reason })).await?;
            self.speech(part.seat, &format!(" votes {choice}"), part.reason).await;
        }

        let votes =
            room.minutes(DIRECTOR, &id)?.phases.into_iter().filter_map(|phase| phase.vote?.result);
        self.heading(
            "final",
            &format!(
                "{}; its author writes it up, and the dissent is kept",
                votes.collect::<String>()
            ),
        );
        let mut text = script::FINAL.to_owned();
        while let [writer] = &room.meeting(&id)?.next[..] {
            let (_, agent) =
                cast().find(|(part, _)| part.seat == writer).ok_or_else(|| broken("no writer"))?;
            take_turn(agent).await?;
            agent
                .call(
                    "submit",
                    json!({ "kind": "final", "body": text, "actions": script::ACTIONS }),
                )
                .await?;
            if let Some(note) = self.judge(room, &id).await? {
                text.push_str(&format!("\nThe Director's condition: {note}"));
            }
        }
        Ok(id)
    }

    /// Gives the Director's note if the text was sent back.
    async fn judge(&self, room: &mut Room, id: &str) -> Result<Option<String>> {
        let shut = room.gate(DIRECTOR, id)?;
        if !self.is_quiet {
            gate::show(&shut);
        }
        if self.headless {
            self.show(
                &Line::new()
                    .styled(DIM, "$ ")
                    .styled(BOLD, format!("amr approve {}", shut.id))
                    .styled(DIM, "   (the demo plays the Director)"),
            );
            return room.approve(DIRECTOR, &shut.id, &shut.hash, String::new()).map(|_| None);
        }
        let keyboard = self.keyboard.as_ref().ok_or_else(|| broken("the terminal has gone."))?;
        keyboard.ask(&format!("You are the Director. {}", gate::QUESTION));
        loop {
            self.typed.notified().await;
            let Some(typed) = keyboard.answer() else { continue };
            match if typed.is_empty() { Ok(()) } else { gate::act_on(room, &shut, &typed) } {
                Ok(()) => break,
                Err(refusal) => output::prompt(&refusal.to_string()),
            }
        }
        let mut gates =
            room.minutes(DIRECTOR, id)?.phases.into_iter().filter_map(|phase| phase.approval);
        Ok(gates
            .find(|gate| gate.id == shut.id && gate.approved == Some(false))
            .map(|gate| gate.note))
    }

    fn show(&self, line: &Line) {
        if !self.is_quiet {
            line.print();
        }
    }

    fn heading(&self, phase: &str, remark: &str) {
        self.show(&Line::new().styled(BOLD, format!("\n{phase:<9} ")).styled(DIM, remark));
    }

    async fn speech(&self, seat: &str, deed: &str, text: &str) {
        if !self.headless {
            tokio::time::sleep(PACE).await;
        }
        if !self.is_quiet {
            Line::new().styled(NAME, seat).plain(deed).print();
            output::quote(text);
        }
    }
}

/// Waits for the secretary's notice, then reads what the duty needs.
async fn take_turn(agent: &Agent) -> Result<String> {
    agent.call("inbox", json!({ "wait_seconds": 25 })).await?;
    agent.call("read", json!({})).await
}

/// The label under which the part's draft appears in what an agent read.
fn label(drafts: &str, part: &Part) -> Result<String> {
    let heading = drafts.split_once(part.draft).and_then(|(before, _)| before.lines().next_back());
    let label = heading.and_then(|heading| heading.split_once("Draft ")?.1.get(..1));
    label.map(str::to_owned).ok_or_else(|| broken("a draft was missing from what it read."))
}
