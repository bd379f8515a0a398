use amr_base::SeatName;
use amr_secretary::{
    Actor, Command, NewTask, Record, State, TaskCommand, teamwork::TeamworkSettings,
    teamwork::paths::Glob,
};

use crate::table::{Table, seat};

const SEATS: [&str; 3] = ["a", "b", "c"];
const PATHS: [&str; 6] = ["src/", "src/a.rs", "SRC/b.rs", "*.md", "docs/x.md", "tests/"];

fn random_command(rng: &mut fastrand::Rng, added: u64) -> Command {
    let id = |rng: &mut fastrand::Rng| format!("t{}", rng.u64(added.saturating_sub(6)..=added));
    let (paths, to) =
        (vec![rng.choice(PATHS).unwrap().to_owned()], rng.choice(SEATS).unwrap().to_owned());
    let command = match rng.u8(..10) {
        0..3 => TaskCommand::Add(NewTask {
            title: format!("Job {}", rng.u8(..40)),
            paths,
            to: rng.bool().then_some(to),
            private: rng.bool(),
            claim: rng.bool(),
            ..NewTask::default()
        }),
        3 | 4 => TaskCommand::Claim { id: id(rng), paths },
        5 => TaskCommand::Assign { id: id(rng), to, private: rng.bool() },
        6 => TaskCommand::Depend { id: id(rng), on: vec![id(rng)] },
        7 => TaskCommand::Release { id: Some(id(rng)), note: String::new() },
        8 => TaskCommand::Done { id: Some(id(rng)), result: String::new() },
        _ => return Command::LapseClaims { seats: vec![SeatName::new(to)] },
    };
    Command::Task(command, TeamworkSettings::default(), None)
}

#[test]
fn whatever_is_done_no_path_has_two_holders_and_the_log_replays() {
    let mut claims_seen = 0;
    for seed in 0..8 {
        let (mut rng, mut table) = (fastrand::Rng::with_seed(seed), Table::with_seats(&SEATS));
        for _ in 0..150 {
            let by =
                if rng.u8(..5) == 0 { Actor::Director } else { seat(rng.choice(SEATS).unwrap()) };
            let before = table.state.board.clone();
            if table.run(&by, random_command(&mut rng, before.added)).is_err() {
                assert_eq!(table.state.board, before, "seed {seed}: a refusal changed the board");
            }
            let board = &table.state.board;
            for (task, holder) in
                board.open.iter().filter_map(|task| Some((task, task.holder.as_ref()?)))
            {
                claims_seen += 1;
                assert!(
                    task.paths.iter().all(|path| board
                        .held_against(holder, &[Glob::new(path)])
                        .next()
                        .is_none()),
                    "seed {seed}: {task:?}"
                );
                assert!(
                    task.owner.as_ref().is_none_or(|owner| owner == holder),
                    "seed {seed}: {task:?}"
                );
            }
        }
        let mut replayed = State::default();
        for record in &table.log {
            replayed.apply(
                &serde_json::from_str::<Record>(&serde_json::to_string(record).unwrap()).unwrap(),
            );
        }
        assert_eq!(replayed, table.state, "seed {seed}");
    }
    assert!(claims_seen > 500);
}
