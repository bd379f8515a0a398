//! hcom, used as an agent uses it: by its command line, with a home of its own.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use amr_testkit::{Scratch, assert_has};

use crate::samples::{mebibytes, message, time, time_program};

/// Long enough for a listener to have started and gone to sleep.
const SETTLE: Duration = Duration::from_millis(100);

pub struct Hcom(Scratch);

impl Hcom {
    pub fn new() -> Self {
        let hcom = Self(Scratch::new(amr_e2e::installed("AMR_BENCH_HCOM")));
        ["ann", "bob", "cat"].iter().for_each(|name| hcom.join(name));
        hcom
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.0.amr(arguments);
        command.env("HCOM_DIR", self.0.home.join(".hcom"));
        command
    }

    fn join(&self, name: &str) {
        time_program(&mut self.command(&["start", "--as", name]), "");
    }

    fn sending(&self, from: &str, to: &str) -> Command {
        self.command(&["send", to, "--name", from, "--", &message()])
    }

    pub fn send(&self) -> f64 {
        self.send_as("ann")
    }

    pub fn send_as(&self, name: &str) -> f64 {
        time_program(&mut self.sending(name, "@bob"), "").0
    }

    fn listen(&self) -> Child {
        let mut listen = self.command(&["listen", "--name", "cat", "--json", "--timeout", "30"]);
        let listener = listen.stdout(Stdio::piped()).spawn().unwrap();
        thread::sleep(SETTLE + Duration::from_millis(fastrand::u64(..20)));
        listener
    }

    pub fn wake(&self) -> f64 {
        let (mut listener, mut sending) = (self.listen(), self.sending("ann", "@cat"));
        let (took, (mut sender, heard)) = time(|| {
            let sender = sending.stdout(Stdio::null()).spawn().unwrap();
            (sender, BufReader::new(listener.stdout.as_mut().unwrap()).lines().next())
        });
        assert_has(&heard.unwrap().unwrap(), "Build");
        assert!(sender.wait().unwrap().success() && listener.wait().unwrap().success());
        took
    }

    pub fn crowd(&self, count: usize) -> Vec<String> {
        let names = ('a'..='z').take(count).map(|letter| format!("sen{letter}"));
        names.inspect(|name| self.join(name)).collect()
    }

    pub fn start(&self) -> f64 {
        time_program(&mut self.command(&["start"]), "").0
    }

    pub fn memory(&self) -> f64 {
        let mut listener = self.listen();
        let resident = mebibytes(listener.id());
        listener.kill().and_then(|()| listener.wait()).unwrap();
        resident
    }
}
