//! Fuzzes the import of logs. The hash chain has no key, so a log with a valid chain can still
//! contain anything.

use std::fs;

use amr_room::{MailFilter, NewMessage, Project, ReadRequest, Room, summarise_event};
use amr_secretary::{Actor, Record, Steer};
use amr_store::chain::Link;
use amr_testkit::{fuzz, in_workspace};
use serde_json::Value;

use crate::fixture::DIRECTOR;

fn sealed(events: &[Value]) -> Option<String> {
    let (mut log, mut link) = (String::new(), Link::default());
    for (event, seq) in events.iter().zip(1..) {
        let record = Record { seq, ..serde_json::from_value(event.clone()).ok()? };
        log += &(link.seal(&record, event["more"] == true).json + "\n");
    }
    Some(log)
}

/// Calls each kind of operation. Any of them may be refused, but none may panic.
fn use_every_operation(room: &mut Room) {
    room.tick_then_view()
        .export(DIRECTOR, 0, |record, _| {
            assert!(!summarise_event(record).is_empty());
            Ok(())
        })
        .unwrap();
    let _ = (
        room.tick_then_view().scorecard(DIRECTOR, &mut Default::default()),
        room.tick_then_view().meetings(DIRECTOR, None, 9),
    );
    let _ = (
        room.tick_then_view().mail(DIRECTOR, &MailFilter::default()),
        room.bridges().receipts(DIRECTOR, None, None, 9),
    );
    for seat in
        room.tick_then_view().status(DIRECTOR).map(|status| status.seats).unwrap_or_default()
    {
        let me = Actor::Seat(seat.name.clone());
        let _ = (
            room.wakes().watch(&seat.name),
            room.tick_then_view().inbox(&me, 8_000),
            room.tick_then_view().board(&me),
            room.tick_then_view().search(&me, &amr_room::Search::of("shard", 9)),
        );
        let _ = (
            room.tick_then_view().read(&me, &ReadRequest::default(), 8_000),
            room.mail().send(&me, NewMessage::new("all", "Thanks.")),
        );
    }
    for meeting in ["m1", "m2"] {
        let _ = (
            room.tick_then_view().minutes(DIRECTOR, meeting).map(|it| it.markdown()),
            room.tick_then_view().history(DIRECTOR, meeting, None),
        );
        for steer in [
            Steer::Resume,
            Steer::Extend { by: None },
            Steer::Advance,
            Steer::Advance,
            Steer::Cancel,
        ] {
            let _ = (
                room.tick_then_view().gate(DIRECTOR, meeting),
                room.meetings().steer(DIRECTOR, meeting, steer, String::new()),
            );
        }
    }
    room.log().verify().unwrap();
}

#[test]
fn any_log_is_refused_whole_or_gives_a_room_that_works() {
    let valid =
        fs::read_to_string(in_workspace("crates/amr/tests/released/format-1/transcript.jsonl"))
            .unwrap();
    let events: Vec<Value> =
        valid.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut imported = 0;
    fuzz(60, |mutator| {
        let mut events = events[..mutator.rng.usize(20..=events.len())].to_vec();
        events.last_mut().unwrap()["more"] = false.into();
        for _ in 0..mutator.rng.usize(1..8) {
            let (at, other) =
                (mutator.rng.usize(..events.len()), mutator.rng.usize(..events.len()));
            let mut changed = events[at].clone();
            mutator.json(&mut changed);
            match mutator.rng.u8(..8) {
                0 => drop(events.remove(at)),
                1 => events.insert(at, events[other].clone()),
                2 => events.swap(at, other),
                _ if serde_json::from_value::<Record>(changed.clone()).is_ok() => {
                    events[at] = changed
                }
                _ => {}
            }
        }
        let log = sealed(&events).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let (project, file) =
            (Project::throwaway(folder.path(), "project").unwrap(), folder.path().join("log"));
        fs::write(&file, if mutator.rng.u8(..10) == 0 { mutator.text(&log) } else { log }).unwrap();
        let is_imported = amr_room::import(&project, &file, false).is_ok();
        let room = Room::open(&project).unwrap();
        assert_eq!(room.is_some(), is_imported);
        imported += usize::from(is_imported);
        if let Some(mut room) = room {
            use_every_operation(&mut room);
        }
    });
    assert!(imported > 10, "the mutations reach too little");
}
