//! Hosts on one switch, each in a network namespace of its own. The suite's has only loopback.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use amr_testkit::{Outcome, Postgres, Running, Scratch, eventually};

/// It lasts as long as the process in it.
pub struct Namespace(Running);

pub struct Network {
    switch: Namespace,
    hosts: Vec<Namespace>,
}

impl Namespace {
    fn new() -> Self {
        let holder =
            ["--net", "--uts", "sh", "-c", "ip link set lo up && echo up && exec sleep infinity"];
        let holder = Running::start(Command::new("unshare").args(holder));
        eventually("the namespace is made", || holder.stdout().contains("up").then_some(()));
        Self(holder)
    }

    fn enter(&self) -> String {
        format!("/usr/bin/nsenter --target {} --net --uts", self.0.child.id())
    }

    fn run(&self, line: &str) {
        let line = format!("{} sh -ec '{line}'", self.enter());
        Outcome::of(Command::new("sh").args(["-c", &line])).success();
    }
}

impl Network {
    pub fn new() -> Self {
        let switch = Namespace::new();
        switch.run(
            "ip link add hub type bridge; ip addr add 10.7.0.1/24 dev hub; ip link set hub up",
        );
        Self { switch, hosts: Vec::new() }
    }

    pub fn database(&self) -> Postgres {
        Postgres::start_at("10.7.0.1", self.switch.enter().split(' ').map(str::to_owned).collect())
    }

    /// From now on the scratch's `amr` runs on a new host, and is told of the database by its environment.
    pub fn add(&mut self, scratch: &mut Scratch, name: &str, url: &str) {
        let host = Namespace::new();
        let (pid, number) = (host.0.child.id(), self.hosts.len() + 2);
        self.switch.run(&format!(
            "ip link add name {name} type veth peer name eth0 netns {pid}; ip link set dev {name} master hub up"
        ));
        host.run(&format!(
            "hostname {name}; ip addr add 10.7.0.{number}/24 dev eth0; ip link set eth0 up"
        ));
        let (script, amr) = (scratch.path("amr"), scratch.amr.display());
        let line =
            format!("#!/bin/sh\nAMR_DATABASE_URL='{url}' exec {} '{amr}' \"$@\"\n", host.enter());
        fs::write(&script, line).unwrap();
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
        scratch.amr = script;
        self.hosts.push(host);
    }

    /// Its packets vanish, and neither end is told.
    pub fn cut_off(&self, name: &str) {
        self.switch.run(&format!("ip link set dev {name} nomaster"));
    }

    pub fn bring_back(&self, name: &str) {
        self.switch.run(&format!("ip link set dev {name} master hub"));
    }
}
