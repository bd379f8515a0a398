//! A long log, as the secretary itself would have written it: mail, notes and meetings. A third
//! of the mail is never read.

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::Path,
};

use amr_base::SeatName;
use amr_config::rules::BUILT_IN;
use amr_secretary::{Actor, Command, Event, NewMeeting, SendMessage, State, Steer, decide};
use amr_store::chain::Link;
use jiff::{SignedDuration, Timestamp};

use crate::samples::message;

const SEATS: [&str; 3] = ["codex", "claude", "gemini"];
const PACE: SignedDuration = SignedDuration::from_secs(30);

struct Log {
    state: State,
    link: Link,
    now: Timestamp,
    file: BufWriter<File>,
}

impl Log {
    /// Runs a command, and returns its receipt's id. Every seat but the last reads its mail at once.
    fn run(&mut self, by: &Actor, command: Command) -> String {
        self.now += PACE;
        let decision = decide(&self.state, by, command, self.now);
        for (place, record) in decision.records.iter().enumerate() {
            let line = self.link.seal(record, place + 1 < decision.records.len());
            writeln!(self.file, "{}", line.json).unwrap();
        }
        self.state = decision.state;
        for record in decision.records {
            let Event::MessageSent(message) = record.event else { continue };
            for reader in message.recipients.iter().filter(|reader| reader.name() != SEATS[2]) {
                self.run(reader, Command::ReadMail { messages: vec![record.seq] });
            }
        }
        decision.result.unwrap().id
    }

    fn meet(&mut self) {
        let (name, yaml) = BUILT_IN[0];
        let request = NewMeeting {
            contest: None,
            supersedes: Vec::new(),
            topic: message(),
            context: Vec::new(),
            rules: amr_config::rules::parse(yaml, name).unwrap(),
            seats: SEATS.map(str::to_owned).into(),
            roles: Vec::new(),
            shuffle: message(),
            review: None,
        };
        let meeting = self.run(&Actor::Director, Command::Convene(request));
        self.run(
            &Actor::Director,
            Command::Steer { meeting, run: None, steer: Steer::Cancel, note: String::new() },
        );
    }
}

pub fn write(path: &Path, events: u64) {
    let now =
        Timestamp::from_second(Timestamp::now().as_second()).unwrap() - PACE * (events as i32 + 99);
    let file = BufWriter::new(File::create(path).unwrap());
    let mut log = Log { state: State::default(), link: Link::default(), now, file };
    for name in SEATS {
        log.run(
            &Actor::Secretary,
            Command::Seat {
                name: SeatName::new(name),
                ide: name.into(),
                conversation: None,
                machine: None,
            },
        );
    }
    for step in 0.. {
        let from = Actor::Seat(SeatName::new(SEATS[step % 3]));
        if log.state.seq >= events {
            break;
        } else if step % 200 == 0 {
            log.meet();
        } else if step % 20 == 0 {
            log.run(&from, Command::Note { body: message() });
        } else {
            let to = SEATS[(step + 1) % 3].into();
            let request = SendMessage { to, body: message(), ..SendMessage::default() };
            log.run(&from, Command::Send(request, Default::default()));
        }
    }
    log.file.flush().unwrap();
}
