//! Reviews and contests: taking snapshots, running checks, giving seats a workspace, and landing.
//!
//! Git and the sandbox are slow, so all of this happens between the room's transactions.

mod checker;
mod contests;
mod findings;
mod landing;
mod local;
mod outside;
mod revise;
mod start;
mod trials;
mod whole_file;
mod workspaces;

use std::path::{Path, PathBuf};

use amr_base::{Error, FindingId, MeetingId, RefersTo, Result, words};
use amr_secretary::{
    Actor, Command, Event, Meeting, Receipt,
    contest::Entrant,
    review::{NewFinding, NewVersion, ReviewCommand, Source, Version},
};
use amr_workspace::{
    Repository,
    change::{self, Snapshot},
};
use base64::prelude::{BASE64_STANDARD, Engine};

pub(crate) use self::workspaces::DRAFT_PREFIX;
pub use self::{
    landing::{LandRequest, Landed, LandingStep},
    revise::Revision,
    start::ReviewOptions,
};
use crate::{api::ReviewApi, log::View, views::contest::visible_entrants};

/// Which patch of a review is wanted.
#[derive(Debug, Clone, Copy, Default)]
pub struct PatchRequest {
    /// By default, the latest.
    pub version: Option<usize>,
    /// Compare it with the version before, and not with the base.
    pub since_previous: bool,
}

impl ReviewApi<'_> {
    /// A version's patch, as `git apply` takes it. Nothing in a change is sealed.
    pub fn patch(
        &mut self,
        id: impl RefersTo<MeetingId>,
        request: PatchRequest,
    ) -> Result<Vec<u8>> {
        self.room.read(|view| view.patch_of(&*view.meeting(id)?, request))
    }

    /// The patch of a contest's draft, by its label, against the files that the contest started from.
    pub fn patch_of_draft(
        &mut self,
        viewer: &Actor,
        id: impl RefersTo<MeetingId>,
        label: &str,
    ) -> Result<Vec<u8>> {
        self.room.read(|view| {
            let meeting = view.meeting(id)?;
            let entrants = visible_entrants(viewer, &meeting);
            let Some(entrant) = entrants.iter().find(|it| it.label.eq_ignore_ascii_case(label))
            else {
                let cause =
                    format!("{} has no draft {} to show.", meeting.id, words::quoted(label));
                return Err(Error::not_found(cause, which_drafts(&entrants)));
            };
            view.patch(entrant.candidate.patch)
        })
    }

    /// Adds a finding of the Director's own. With `version`, it is refused once there is a later one.
    pub fn comment(
        &mut self,
        by: &Actor,
        id: impl RefersTo<MeetingId>,
        version: Option<usize>,
        finding: NewFinding,
    ) -> Result<Receipt<FindingId>> {
        Ok(self.run(by, id, ReviewCommand::Comment { version, finding })?.typed(FindingId::new))
    }

    /// Rules that a finding stands, or that it does not.
    pub fn rule(
        &mut self,
        by: &Actor,
        id: impl RefersTo<MeetingId>,
        finding: &str,
        is_upheld: bool,
        note: String,
    ) -> Result<Receipt<MeetingId>> {
        let command = ReviewCommand::Rule { finding: finding.to_owned(), is_upheld, note };
        Ok(self.run(by, id, command)?.typed(MeetingId::new))
    }

    fn run(
        &mut self,
        by: &Actor,
        id: impl RefersTo<MeetingId>,
        command: ReviewCommand,
    ) -> Result<Receipt> {
        let meeting = id.as_ref().to_owned();
        self.room.run(by, Command::Review { meeting, command: Box::new(command) })
    }

    fn meeting(&mut self, id: impl RefersTo<MeetingId>) -> Result<Meeting> {
        self.room.read(|view| Ok(view.meeting(id)?.into_owned()))
    }

    fn snapshot_of(&mut self, version: &Version) -> Result<Option<Snapshot>> {
        let (Some(change), Some(seq)) = (&version.change, version.patch) else { return Ok(None) };
        let patch = self.room.read(|view| view.patch(seq))?;
        Ok(Some(Snapshot { change: change.clone(), patch }))
    }

    /// The checkout that the review was taken from. If that has gone, or is on another machine, it
    /// is this one.
    pub(crate) fn folder_of(&self, source: &Source) -> PathBuf {
        let project = self.room.project();
        let folder = Path::new(&source.folder);
        let own = project.checkout_of(folder).filter(|_| self.is_on_this_machine(source));
        own.unwrap_or_else(|| project.root.clone())
    }

    fn repository_of(&self, source: &Source) -> Result<Repository> {
        Repository::open(&self.folder_of(source))
    }

    fn machine(&self) -> Option<String> {
        self.room.membership().map(|fleet| fleet.machine.id.clone())
    }

    fn is_on_this_machine(&self, source: &Source) -> bool {
        source.machine.is_none() || !self.room.is_shared() || source.machine == self.machine()
    }

    /// A version for the secretary, judged by the checks that the Director last trusted.
    fn new_version(&self, snapshot: Option<Snapshot>, message: String) -> NewVersion {
        let Some(Snapshot { change, patch }) = snapshot else {
            return NewVersion { message, ..NewVersion::default() };
        };
        NewVersion {
            change: Some(change),
            test_files: change::count_test_files(&change::patch::parse(&patch)),
            patch: Some(BASE64_STANDARD.encode(patch)),
            since: None,
            checks: self.check_names(),
            message,
        }
    }

    fn check_names(&self) -> Vec<String> {
        let mut checks = self.room.settings_loader.last_trusted().checks;
        // Checks that were never trusted do not run. They are named all the same, so that the review
        // waits for them, and does not pass as if there were none.
        if checks.is_empty()
            && let Ok(Some(file)) = self.room.settings_file()
        {
            checks = file.settings.powers.checks;
        }
        checks.into_iter().map(|check| check.name).collect()
    }
}

impl View<'_> {
    /// The patch that the event with this `seq` stores.
    pub fn patch(&self, seq: u64) -> Result<Vec<u8>> {
        let stored = match self.event(seq)? {
            Some(Event::PatchStored { patch }) if patch == amr_store::redaction::PLACEHOLDER => {
                Some(Vec::new())
            }
            Some(Event::PatchStored { patch }) => BASE64_STANDARD.decode(patch).ok(),
            _ => None,
        };
        stored
            .ok_or_else(|| Error::new(format!("Event {seq} holds no patch."), "Run `amr verify`."))
    }

    pub fn patch_of(&self, meeting: &Meeting, request: PatchRequest) -> Result<Vec<u8>> {
        let id = &meeting.id;
        if meeting.running_contest().is_some() {
            let remedy = which_drafts(&visible_entrants(&Actor::visitor(), meeting));
            return Err(Error::not_found(format!("{id} has no final version yet."), remedy));
        }
        let review = meeting.require_review()?;
        let latest = review.version().number;
        let number = request.version.unwrap_or(latest);
        let Some(version) = review.versions.iter().find(|version| version.number == number) else {
            let cause = format!("{id} has no version {number}.");
            return Err(Error::not_found(cause, format!("Its latest is {latest}.")));
        };
        match (version.patch, version.since) {
            (None, _) => Err(Error::not_found(
                format!("{id} has no change: there was only text to review."),
                format!("Its text has the id {id}.question."),
            )),
            (Some(_), None) if request.since_previous => Err(Error::not_found(
                format!("Version {number} of {id} cannot be compared with an earlier one."),
                "Look at the whole change instead.",
            )),
            (_, Some(since)) if request.since_previous => self.patch(since),
            (Some(patch), _) => self.patch(patch),
        }
    }
}

fn which_drafts(entrants: &[Entrant<'_>]) -> String {
    let labels: Vec<&str> = entrants.iter().map(|it| it.label).collect();
    match labels[..] {
        [] => "Give a version's number, such as 2. A contest's drafts get their labels once all are in.".to_owned(),
        _ => format!("Name one of its drafts: {}.", words::list(&labels)),
    }
}
