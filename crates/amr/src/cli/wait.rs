//! `--wait`: a meeting's progress as it happens, and the Director's part in it.

use std::{
    io::{self, IsTerminal},
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use amr_room::{
    AlertView, Gate, Listener, Minutes, PhaseRecord, Result, Room, keep_time_in_background,
};
use amr_secretary::{Actor, AlertKind, Ending, Refusal, Steer, words};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::{
    gate,
    invocation::Invocation,
    output::{self, BAD, BOLD, DIM, GOOD, Line, WARN, say},
};

const DIRECTOR: &Actor = &Actor::Director;

/// Why the meeting cannot go on without the Director.
#[derive(PartialEq)]
enum Need {
    Approval(Gate),
    Decision(AlertView),
}

pub fn run(cli: &mut Invocation, id: &str) -> Result<()> {
    let is_quiet = cli.global.json;
    let (room, me) = cli.open()?;
    me.require_director("follow a meeting from the command line")?;
    let id = room.meeting(id)?.id;
    keep_time_in_background(room);
    let listener = room.listen()?;
    let mut screen = Screen { is_quiet, ..Screen::default() };
    let mut asking: Option<Need> = None;
    let mut answer: Option<Receiver<Option<String>>> = None;
    let minutes = loop {
        let minutes = room.minutes(DIRECTOR, &id)?;
        let mut alerts = room.status(DIRECTOR)?.alerts;
        alerts.retain(|alert| alert.meeting == id);
        let need = need(room, &minutes, &alerts);
        if asking.is_some() && need != asking {
            asking = None;
            say("");
        }
        if asking.is_none() {
            screen.show(&minutes, &alerts, need.is_some());
        }
        match &need {
            _ if minutes.meeting.ending.is_some() => break minutes,
            None => {}
            Some(_) if is_quiet => break minutes,
            Some(need) if !output::is_interactive() => {
                show_options(need, &minutes);
                break minutes;
            }
            Some(need) => {
                if asking.is_none() {
                    ask(need, &minutes);
                }
                match answer.get_or_insert_with(|| read_answer(&*listener)).try_recv() {
                    Ok(Some(typed)) if !typed.is_empty() => {
                        (answer, asking) = (None, None);
                        act_on(room, need, &id, &typed);
                        continue;
                    }
                    Ok(_) => break minutes,
                    Err(_) => {}
                }
            }
        }
        asking = need;
        listener.wait(None);
    };
    conclude(cli, &minutes)
}

fn need(room: &mut Room, minutes: &Minutes, alerts: &[AlertView]) -> Option<Need> {
    let meeting = &minutes.meeting;
    let undecided = alerts.iter().find(|alert| alert.kind == AlertKind::Undecided);
    match (meeting.state, undecided) {
        ("open", Some(alert)) if !meeting.choices.is_empty() || !output::is_interactive() => {
            Some(Need::Decision(alert.clone()))
        }
        ("open", _) => room.gate(DIRECTOR, &meeting.id).ok().map(Need::Approval),
        _ => None,
    }
}

fn show_options(need: &Need, minutes: &Minutes) {
    if matches!(need, Need::Decision(_)) {
        for option in &minutes.table {
            Line::new()
                .styled(BOLD, format!("  {}", option.byline()))
                .plain(format!(": {}", words::gist(&option.body, 300)))
                .print();
        }
    }
}

fn ask(need: &Need, minutes: &Minutes) {
    say("");
    match need {
        Need::Approval(shut) => {
            gate::show(shut);
            output::prompt(gate::QUESTION);
        }
        Need::Decision(_) => {
            show_options(need, minutes);
            let choices: Vec<String> =
                minutes.meeting.choices.iter().map(ToString::to_string).collect();
            output::prompt(&format!(
                "Type your choice ({}), or press Enter to leave it for later:",
                words::list(&choices)
            ));
        }
    }
}

/// Reads a line on another thread, so that an answer given elsewhere ends the wait too.
fn read_answer(listener: &dyn Listener) -> Receiver<Option<String>> {
    let (sender, receiver) = mpsc::channel();
    let wake = listener.waker();
    thread::spawn(move || {
        let _ = sender.send(output::read_line());
        wake();
    });
    receiver
}

fn act_on(room: &mut Room, need: &Need, id: &str, typed: &str) {
    let done = match need {
        Need::Approval(shut) => gate::act_on(room, shut, typed).map(drop),
        Need::Decision(_) => room
            .steer(DIRECTOR, id, Steer::Decide { choice: typed.to_owned() }, String::new())
            .map(drop),
    };
    if let Err(refusal) = done {
        output::warn(&refusal.cause);
    }
}

fn conclude(cli: &Invocation, minutes: &Minutes) -> Result<()> {
    let meeting = &minutes.meeting;
    let record = format!("The record: amr minutes {}", meeting.id);
    match meeting.ending {
        Some(Ending::Rejected | Ending::Cancelled) => Err(Refusal::new(&meeting.summary, record)),
        Some(Ending::Adopted) => {
            cli.report(meeting, |_| say(format!("{}\n{record}", meeting.summary)))
        }
        None => cli.report(meeting, |_| {
            say(format!(
                "Once you have acted, follow it again with: amr meeting wait {}",
                meeting.id
            ))
        }),
    }
}

/// What has been printed so far. On a terminal the current phase is one line, redrawn.
#[derive(Default)]
struct Screen {
    is_quiet: bool,
    phases_done: usize,
    alerts_shown: Vec<String>,
    last: Line,
    live: Option<ProgressBar>,
}

impl Screen {
    fn show(&mut self, minutes: &Minutes, alerts: &[AlertView], needs_director: bool) {
        if self.is_quiet {
            return;
        }
        let Some((current, past)) = minutes.phases.split_last() else { return };
        for phase in past.iter().skip(self.phases_done) {
            self.print(phase_line(phase, &phase.missing, true));
        }
        self.phases_done = past.len();

        let meeting = &minutes.meeting;
        let mut line = phase_line(
            current,
            if current.outcome.is_some() { &current.missing } else { &meeting.next },
            meeting.ending.is_some(),
        );
        if meeting.state == "paused" {
            line = line.styled(WARN, "  paused");
        }
        let stands_still = needs_director || meeting.ending.is_some();
        if stands_still || !io::stdout().is_terminal() {
            self.print(line);
        } else {
            self.live.get_or_insert_with(spinner).set_message(line.for_terminal());
        }
        for alert in alerts {
            if !self.alerts_shown.contains(&alert.id) {
                self.alerts_shown.push(alert.id.clone());
                let text = Line::new()
                    .styled(BAD, format!("{:<9} ", alert.kind))
                    .plain(format!("{}\n{:<9} {}", alert.evidence, "", alert.remedy));
                match &self.live {
                    Some(live) => live.suspend(|| text.print()),
                    None => text.print(),
                }
            }
        }
    }

    fn print(&mut self, line: Line) {
        if let Some(live) = self.live.take() {
            live.finish_and_clear();
        }
        if line != self.last {
            line.print();
            self.last = line;
        }
    }
}

fn spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{msg}  {spinner} {elapsed}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner =
        ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout()).with_style(style);
    spinner.enable_steady_tick(Duration::from_millis(200));
    spinner
}

fn phase_line(phase: &PhaseRecord, outstanding: &[String], is_over: bool) -> Line {
    let name = match phase.round {
        1 => phase.name.clone(),
        round => format!("{} {round}", phase.name),
    };
    let mut line = Line::new().styled(BOLD, format!("{name:<9} "));
    let mut seats: Vec<&String> = phase.delivered.iter().chain(outstanding).collect();
    seats.sort();
    for seat in seats {
        let (style, mark) =
            match (phase.delivered.contains(seat), is_over || phase.outcome.is_some()) {
                (true, _) => (GOOD, "✓"),
                (false, true) => (BAD, "✗"),
                (false, false) => (DIM, "…"),
            };
        line = line.plain(format!("{seat} ")).styled(style, mark).plain("  ");
    }
    if let Some(result) = phase.vote.as_ref().and_then(|vote| vote.result.as_ref()) {
        line = line.plain(format!(" {result}  "));
    } else if phase.sealed || phase.anonymous {
        line = line.styled(
            DIM,
            if phase.sealed { " sealed until all are in  " } else { " authors hidden  " },
        );
    }
    match phase.approval.as_ref().map(|gate| (&gate.id, gate.approved)) {
        Some((_, Some(true))) => line.styled(GOOD, " approved"),
        Some((_, Some(false))) => line.styled(BAD, " rejected"),
        Some((id, None)) if !is_over => {
            line.styled(WARN, format!(" waiting for you: amr approve {id}"))
        }
        _ => line,
    }
}
