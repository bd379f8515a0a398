//! Starts the meetings in which seats write code: contests, tasks, and the second try at a change that
//! could not land. It also adds a seat's files to what the seat hands in.

use std::path::Path;

use amr_base::{Error, MeetingId, Result, SeatName, TaskId, files, words};
use amr_config::rules;
use amr_secretary::{
    Actor, Attachment, Command, Meeting, NewMeeting, Receipt, Submission, TaskCommand,
    contest::ContestStart,
    review::{Change, Source, Target},
    rules::{Collect, Rules},
    teamwork::Task,
};
use amr_workspace::Repository;
use jiff::Timestamp;

use crate::{Choosing, api::ReviewApi};

impl ReviewApi<'_> {
    /// Convenes a contest that starts from the present files of the checkout that holds `folder`.
    pub(crate) fn start_contest(
        &mut self,
        by: &Actor,
        mut meeting: NewMeeting,
        folder: Option<&Path>,
    ) -> Result<Receipt<MeetingId>> {
        let project = self.room.project();
        let folder =
            folder.and_then(|it| project.checkout_of(it)).unwrap_or_else(|| project.root.clone());
        let repository = Repository::open(&folder)?;
        let start = repository.start_from_files()?;
        let mut remarks = Vec::new();
        if start.files > 0 {
            let files = words::count(start.files, "file");
            remarks.push(format!("The workspaces have the uncommitted work in {files}, but that will not land with the result."));
        }
        if self.check_names().is_empty() {
            remarks.push(
                "No checks are set in amr.yaml, so no test will be run on the drafts.".to_owned(),
            );
        }
        let named = meeting.roles.iter().map(|(seat, _)| seat);
        let convener = by.seat().map(SeatName::to_string);
        for seat in meeting.seats.iter().chain(named).chain(&convener) {
            self.require_here(seat)?;
        }
        meeting.contest = Some(self.contest_start(&repository, start, None, None)?);
        let receipt = self.with_local_record(|room| room.run(by, Command::Convene(meeting)))?;
        Ok(Receipt { remarks: [receipt.remarks.clone(), remarks].concat(), ..receipt })
    }

    fn require_here(&mut self, given: &str) -> Result<()> {
        self.room.read(|view| {
            let seat = view.state.find_seat(given)?;
            if view.is_here(seat) && !view.state.has_token(&seat.name) {
                return Ok(());
            }
            let cause = format!(
                "{} does not share this machine's files, so it can have no workspace.",
                seat.name
            );
            Err(Error::new(cause, "Name other seats."))
        })
    }

    fn contest_start(
        &self,
        repository: &Repository,
        start: Change,
        task: Option<TaskId>,
        continues: Option<MeetingId>,
    ) -> Result<Box<ContestStart>> {
        let source = Source {
            target: Target::Workspace,
            folder: repository.top.display().to_string(),
            machine: self.machine(),
            started: Timestamp::now(),
            author: Actor::Director,
            continues,
            task,
        };
        let review_rules = rules::by_name(&repository.top, Some("code-review"))?.rules;
        Ok(Box::new(ContestStart { source, start, review_rules, checks: self.check_names() }))
    }

    /// The first task whose code a seat on this machine can now write.
    pub(super) fn next_task(&self) -> Option<Task> {
        let state = self.room.state();
        let is_here = |task: &&Task| {
            let seat = task.worker().and_then(|worker| state.seat(worker.seat()?));
            let machine =
                seat.and_then(|seat| seat.machine.as_ref()).map(|machine| machine.id.clone());
            machine.is_none() || !self.room.is_shared() || machine == self.machine()
        };
        state
            .board
            .open
            .iter()
            .filter(|task| state.board.is_ready_to_start(task))
            .find(is_here)
            .cloned()
    }

    /// Convenes the task's meeting. If that fails, the task stalls, and the Director is told why.
    pub(super) fn start_task(&mut self, task: &Task) -> Result<()> {
        let Err(error) = self.convene_for(task) else { return Ok(()) };
        self.room.catch_up()?;
        if self.room.state().board.open_task(&task.id) == Some(task) {
            let stall = TaskCommand::Stall { id: task.id.to_string(), reason: error.to_string() };
            let settings = self.room.settings().teamwork;
            self.room.run(&Actor::Director, Command::Task(stall, settings, None))?;
        }
        Ok(())
    }

    fn convene_for(&mut self, task: &Task) -> Result<()> {
        let Some(owner) = task.worker() else { return Ok(()) };
        self.require_here(owner.name())?;
        let repository = Repository::open(self.room.project().main_checkout())?;
        let start = repository.start_from_default_branch()?;
        let mut reviewers = Vec::new();
        if self.room.settings().tasks.review {
            let choosing = Choosing { prefers_other_vendors: true, ..Choosing::default() };
            reviewers = self.room.on_call().invite_reviewers(Vec::new(), owner, choosing)?.seats;
            if reviewers.is_empty() {
                let remedy = "Start another agent, or turn `tasks.review` off.";
                return Err(Error::new("There is nobody to review it.", remedy));
            }
        }
        let mut context = self.room.read(|view| {
            let details = Attachment {
                name: task.id.to_string(),
                body: view.task(&Actor::Director, &task.id)?.note,
            };
            let mut context = vec![details];
            let plan = task.meeting.as_ref().map(|id| view.meeting(id)).transpose()?;
            for item in plan.iter().flat_map(|plan| plan.adopted_items()) {
                let name = "the plan, of which this task is one step".to_owned();
                context.push(Attachment { name, body: view.text(item.seq)? });
            }
            Ok(context)
        })?;
        context.retain(|file| !file.body.trim().is_empty());
        let contest = self.contest_start(&repository, start, Some(task.id.clone()), None)?;
        let meeting = self.meeting_of_one(owner, reviewers, task.title.clone(), context, contest);
        self.with_local_record(|room| room.run(&Actor::Secretary, Command::Convene(meeting)))
            .map(drop)
    }

    /// Gives the author a new workspace, in which its change has been merged with the branch.
    pub(super) fn merge_again(
        &mut self,
        meeting: &Meeting,
        branch: &str,
        note: String,
        message: &str,
    ) -> Result<MeetingId> {
        let review = meeting.require_review()?;
        let repository = self.repository_of(&review.source)?;
        let change = review.version().change.clone().unwrap_or_default();
        let start = repository.start_from_merge(&change, branch)?;
        let task = review.source.task.clone();
        let contest = self.contest_start(&repository, start, task, Some(meeting.id.clone()))?;
        let context =
            [("what is left to do", note), ("the commit message so far", message.to_owned())];
        let context = context.map(|(name, body)| Attachment { name: name.to_owned(), body }).into();
        let reviewers = meeting.reviewers().into_iter().map(SeatName::to_string).collect();
        let next = self.meeting_of_one(
            &meeting.author(),
            reviewers,
            meeting.topic.clone(),
            context,
            contest,
        );
        Ok(self.with_local_record(|room| room.run(&Actor::Director, Command::Convene(next)))?.id)
    }

    fn meeting_of_one(
        &self,
        owner: &Actor,
        reviewers: Vec<String>,
        topic: String,
        context: Vec<Attachment>,
        contest: Box<ContestStart>,
    ) -> NewMeeting {
        NewMeeting {
            topic,
            context,
            rules: Rules { budget: self.room.settings().meetings.budget, ..rules::for_task() },
            seats: reviewers,
            roles: vec![(owner.to_string(), "owner".to_owned())],
            shuffle: files::random_hex(16),
            supersedes: Vec::new(),
            review: None,
            contest: Some(contest),
        }
    }

    /// Adds the files of the seat's workspace to its text, if the phase asks for them. Returns what
    /// the seat should know of that snapshot.
    pub(crate) fn add_files(
        &mut self,
        seat: &SeatName,
        submission: &mut Submission,
    ) -> Result<Vec<String>> {
        self.room.catch_up()?;
        let found =
            self.room.state().meeting_for(seat, submission.meeting.as_deref(), submission.kind);
        // The secretary says why a text fits no meeting.
        let Some(meeting) = found.ok().filter(|it| it.phase().changes) else {
            return Ok(Vec::new());
        };
        let Some(contest) = &meeting.contest else { return Ok(Vec::new()) };
        let snapshot = self.snapshot_of_workspace(seat, &meeting, &contest.start)?;
        let change = &snapshot.change;
        let mut remarks = vec![format!("The change is {}.", change.size())];
        let left_out = change.left_out.iter();
        remarks
            .extend(left_out.map(|it| {
                format!("{} is left out, because {}.", words::quoted(&it.file), it.note)
            }));
        if submission.kind == Collect::Final {
            remarks.push("It now goes to its checks, any reviewers and the Director. You will be told if it needs work.".to_owned());
        }
        submission.meeting = Some(meeting.id.to_string());
        submission.files =
            Some(Box::new(self.new_version(Some(snapshot), submission.body.clone())));
        Ok(remarks)
    }
}
