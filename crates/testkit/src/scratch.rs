//! Scratch projects, and the processes that tests run in them.

use std::{
    env,
    ffi::OsStr,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

use crate::{Client, Generation, eventually};

/// A git project with a home of its own. Whatever runs in it gets a cleared environment.
pub struct Scratch {
    root: TempDir,
    pub amr: PathBuf,
    pub home: PathBuf,
    pub project: PathBuf,
}

/// The exit code and output of a process that has ended.
#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A process whose output goes to files. It is killed when this is dropped.
pub struct Running {
    pub child: Child,
    output: TempDir,
}

impl Scratch {
    pub fn new(amr: impl Into<PathBuf>) -> Self {
        let root = tempfile::Builder::new().prefix("amr").tempdir().unwrap();
        let real =
            if cfg!(unix) { root.path().canonicalize().unwrap() } else { root.path().into() };
        let scratch =
            Self { amr: amr.into(), home: real.join("home"), project: real.join("shop"), root };
        fs::create_dir(&scratch.home).unwrap();
        fs::create_dir(&scratch.project).unwrap();
        #[cfg(unix)]
        {
            fs::create_dir(scratch.path("tools")).unwrap();
            std::os::unix::fs::symlink(git(), scratch.path("tools/git")).unwrap();
        }
        scratch.git(&["init", "--quiet"]);
        scratch
    }

    /// Another project of the same person. It shares this one's home.
    pub fn beside(&self, name: &str) -> Self {
        let mut other = Self::new(&self.amr);
        let project = other.project.with_file_name(name);
        fs::rename(&other.project, &project).unwrap();
        (other.project, other.home) = (project, self.home.clone());
        other
    }

    /// The files under the home that hold this text.
    pub fn files_holding(&self, text: &str) -> Vec<PathBuf> {
        files_holding(&self.home, text)
    }

    /// A path beside the project and the home.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.project).env_clear().stdin(Stdio::null());
        // Only git is on the PATH, so that no IDE of the developer's own is ever found or started.
        command.env("PATH", if cfg!(unix) { self.path("tools") } else { git().with_file_name("") });
        command.envs(env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
        command
            .env("HOME", &self.home)
            .env("USERPROFILE", &self.home)
            .env("AMR_HOME", self.home.join("rooms"));
        // A test starts servers and also acts as the Director, as a script does.
        command.env("AMR_SCRIPT", "1");
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("TMUX_TMPDIR", self.root.path());
        command
    }

    pub fn amr(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&self.amr);
        command.args(arguments);
        command
    }

    /// Runs `amr`, expects success, and gives what it printed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        Outcome::of(&mut self.amr(arguments)).success()
    }

    /// Runs `amr`, expects a refusal, and gives its text.
    #[track_caller]
    pub fn refused(&self, arguments: &[&str]) -> String {
        Outcome::of(&mut self.amr(arguments)).error()
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&Outcome::of(self.amr(arguments).arg("--json")).success()).unwrap()
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.json(&["status"])
    }

    /// The seat's entry in `amr status --json`, or null.
    pub fn seat(&self, name: &str) -> Value {
        let status = self.status();
        status["seats"]
            .as_array()
            .unwrap()
            .iter()
            .find(|seat| seat["name"] == name)
            .cloned()
            .unwrap_or_default()
    }

    pub fn events(&self) -> Vec<Value> {
        self.ok(&["export"]).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The results of the courier's attempts for the seat, as `route result`.
    pub fn wakes(&self, seat: &str) -> Vec<String> {
        let attempts = self
            .events()
            .into_iter()
            .filter(|event| event["type"] == "wake_attempted" && event["seat"] == seat);
        attempts
            .map(|event| {
                format!(
                    "{} {}",
                    event["route"].as_str().unwrap(),
                    event["result"].as_str().unwrap()
                )
            })
            .collect()
    }

    /// Writes `amr.yaml` and trusts it.
    pub fn configure(&self, yaml: &str) {
        self.write("amr.yaml", yaml);
        self.ok(&["trust", "--yes"]);
    }

    pub fn seat_token(&self, seat: &str) -> String {
        self.json(&["token", "add", seat, "--scope", "seat"])["token"].as_str().unwrap().to_owned()
    }

    pub fn room_folder(&self) -> PathBuf {
        self.status()["room"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
        Outcome::of(self.command("git").args(identity).args(arguments)).success()
    }

    /// Writes a file, by a path from the project's top or an absolute one.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.project.join(path)).unwrap()
    }

    /// Starts `amr mcp` for a client of this name.
    pub fn connect(&self, client: &str) -> Client {
        Client::start(&mut self.amr(&["mcp"]), client, Generation::Initialize)
    }
}

fn git() -> PathBuf {
    which::which("git").expect("the tests need git")
}

/// The files at or under this path whose bytes hold the text.
pub fn files_holding(path: &Path, text: &str) -> Vec<PathBuf> {
    if let Ok(entries) = fs::read_dir(path) {
        return entries.flatten().flat_map(|entry| files_holding(&entry.path(), text)).collect();
    }
    let bytes = if path.is_file() { fs::read(path).unwrap_or_default() } else { Vec::new() };
    let is_held = String::from_utf8_lossy(&bytes).contains(text);
    Vec::from_iter(is_held.then(|| path.to_owned()))
}

impl Outcome {
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        Running::start(command).finish()
    }

    pub fn with_input(command: &mut Command, input: &[u8]) -> Self {
        let mut running = Running::start(command.stdin(Stdio::piped()));
        // A program that refuses early closes the pipe.
        let _ = running.child.stdin.take().unwrap().write_all(input);
        running.finish()
    }

    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn error(self) -> String {
        assert_eq!(self.code, Some(1), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self.stderr
    }
}

impl Running {
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let output = tempfile::tempdir().unwrap();
        let file = |name: &str| fs::File::create(output.path().join(name)).unwrap();
        match command.stdout(file("out")).stderr(file("err")).spawn() {
            Ok(child) => Self { child, output },
            Err(error) => panic!("cannot start {:?}: {error}", command.get_program()),
        }
    }

    fn printed(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.output.path().join(name)).unwrap()).into_owned()
    }

    pub fn stdout(&self) -> String {
        self.printed("out")
    }

    pub fn stderr(&self) -> String {
        self.printed("err")
    }

    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        let code = eventually("the program exits", || self.child.try_wait().unwrap()).code();
        Outcome { code, stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "--- a running program had printed:\n{}\n{}",
                self.stdout(),
                self.printed("err")
            );
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
