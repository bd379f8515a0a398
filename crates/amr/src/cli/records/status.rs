//! `amr status`.

use amr_base::{Result, words};
use amr_dashboard::reports::{SETTINGS_MEANWHILE, StatusReport, time};
use amr_room::{SeatView, Status};
use amr_sessions::Presence;
use jiff::Timestamp;

use crate::{
    cli::{invocation::Invocation, teamwork::task},
    terminal::{BAD, BOLD, DIM, GOOD, Line, NAME, WARN, plain, say, styled, warn, with_commands},
};

const ENDED_MEETINGS_SHOWN: usize = 3;
const TASKS_SHOWN: usize = 10;
pub const PARTIAL_VIEW: &str = "Agents can use this terminal too, so this leaves out your mail, questions and alerts. \
    `amr up` opens the dashboard, which has them.";

pub fn run(cli: &mut Invocation) -> Result<()> {
    let mut now = Timestamp::now();
    let report = match cli.open_if_present()? {
        Some((room, me)) => {
            now = room.now();
            if me.is_visitor() {
                warn(PARTIAL_VIEW);
            }
            room.log().check_for_losses().unwrap_or_else(warn);
            room.log().check_clock().unwrap_or_else(warn);
            StatusReport::of(room, &me)?
        }
        None => StatusReport::default(),
    };
    if let Some(mistake) = &report.settings_mistake {
        warn(format!("{mistake}\n{SETTINGS_MEANWHILE}"));
    }
    cli.report(&report, |report| print(&report.status, now))
}

fn print(status: &Status, now: Timestamp) {
    if status.seats.is_empty() {
        return say(
            "No agent has a seat here yet. `amr init` connects your IDEs; `amr demo` shows a review.",
        );
    }
    let blocks = [
        ("Needs you", needs_director(status)),
        ("Meetings", meetings(status, now)),
        ("Tasks", tasks(status)),
        ("Seats", seats(status, now)),
    ];
    let mut separator = "";
    for (title, lines) in blocks.iter().filter(|(_, lines)| !lines.is_empty()) {
        plain(separator).styled(BOLD, title).print();
        lines.iter().for_each(Line::print);
        separator = "\n";
    }
}

fn tasks(status: &Status) -> Vec<Line> {
    let mut lines: Vec<Line> = status.tasks.iter().take(TASKS_SHOWN).map(task::line).collect();
    if status.tasks.len() > TASKS_SHOWN {
        lines.push(styled(DIM, format!("  All {}: amr task list", status.tasks.len())));
    }
    lines
}

pub fn needs_director(status: &Status) -> Vec<Line> {
    let item = |style, label: &str, what: String, remedy: String| {
        styled(style, format!("  {label}  ")).plain(what).styled(DIM, format!("\n    {remedy}"))
    };
    let approvals = status.approvals.iter().map(|approval| {
        let what = format!("Phase {} of {} awaits approval.", approval.phase, approval.meeting);
        let remedy = format!("amr approve {0}, or amr reject {0} --note TEXT", approval.id);
        item(WARN, &approval.id, what, remedy)
    });
    let questions = status.questions.iter().map(|question| {
        let options =
            question.options.iter().zip(1..).map(|(option, n)| format!("\n    {n}. {option}"));
        let gist = words::gist(&question.question, 300);
        let what = format!("{} asks: {gist}{}", question.seat, options.collect::<String>());
        item(WARN, &question.id, what, format!("amr answer {} TEXT", question.id))
    });
    let alerts = status.alerts.iter().map(|alert| {
        let remedy = with_commands(&alert.remedy, &alert.next_steps);
        item(BAD, &alert.kind.to_string(), alert.evidence.clone(), remedy)
    });
    let mail = (status.unread > 0).then(|| {
        let what = format!("{}.", words::count(status.unread, "unread message"));
        item(WARN, "mail", what, "amr inbox".to_owned())
    });
    let is_asking =
        |seat: &&SeatView| seat.on_call.is_some() && seat.presence == Some(Presence::Blocked);
    let requests = status.seats.iter().filter(is_asking).map(|seat| {
        item(
            WARN,
            "permission",
            format!("{} asks for permission.", seat.name),
            "amr on-call".to_owned(),
        )
    });
    requests.chain(approvals).chain(questions).chain(alerts).chain(mail).collect()
}

pub fn open_meetings(status: &Status, now: Timestamp) -> Vec<Line> {
    let open = status.meetings.iter().filter(|meeting| meeting.ending.is_none());
    let lines = open.map(|meeting| {
        let due = meeting.deadline.map(|deadline| format!("  {}", time::due(deadline, now)));
        plain(format!("  {}", meeting.summary)).styled(DIM, due.unwrap_or_default())
    });
    lines.collect()
}

fn meetings(status: &Status, now: Timestamp) -> Vec<Line> {
    let ended = status.meetings.iter().rev().filter(|meeting| meeting.ending.is_some());
    let mut lines = open_meetings(status, now);
    lines.extend(
        ended
            .take(ENDED_MEETINGS_SHOWN)
            .map(|meeting| styled(DIM, format!("  {}", meeting.summary))),
    );
    lines
}

fn seats(status: &Status, now: Timestamp) -> Vec<Line> {
    let name_width = status.seats.iter().map(|seat| seat.name.len()).max().unwrap_or(0);
    let ide_width = status.seats.iter().map(|seat| seat.ide.len()).max().unwrap_or(0);
    let lines = status.seats.iter().map(|seat| {
        let presence = seat.presence.unwrap_or(Presence::Offline);
        let mut details = Vec::from_iter(seat.whereabouts());
        if seat.unread > 0 {
            details.push(format!("{} unread", seat.unread));
        }
        for duty in &seat.duties {
            details.push(format!("owes a {} in {}", duty.kind, duty.meeting));
        }
        if let Some(call) = &seat.on_call {
            details.push(
                call.doing.as_ref().map_or("on call".to_owned(), |it| format!("on call: {it}")),
            );
        } else if let Some(route) = seat.reach.as_ref().and_then(|reach| reach.routes.first()) {
            details.push(format!("wakes by {route}"));
        }
        if seat.muted_until.is_some_and(|until| until > now) {
            details.push("muted".to_owned());
        }
        let presence_style = match presence {
            Presence::Offline => DIM,
            Presence::Limited => WARN,
            _ => GOOD,
        };
        styled(NAME, format!("  {:<name_width$}  ", seat.name))
            .plain(format!("{:<ide_width$}  ", seat.ide))
            .styled(presence_style, format!("{presence:<8} "))
            .plain(details.join(", "))
            .styled(DIM, seat.why_silent().map(|why| format!("\n    {why}")).unwrap_or_default())
    });
    lines.collect()
}
