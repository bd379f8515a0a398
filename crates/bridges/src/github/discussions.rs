//! Discussions, which only GitHub's GraphQL API has.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    Github,
    watcher::{OVERLAP, Span, time_in},
};
use crate::{
    intake::Intake,
    service::{Fault, Loose},
};

const LATEST: &str = "query Latest($owner: String!, $name: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    discussions(first: 25, after: $after, orderBy: { field: UPDATED_AT, direction: DESC }) {
      nodes { id number updatedAt }
      pageInfo { hasNextPage endCursor }
    }
  }
}";
const COMMENTS: &str = "query Comments($id: ID!, $after: String) {
  node(id: $id) {
    ... on Discussion {
      comments(first: 100, after: $after) {
        nodes { ...comment replies(last: 100) { nodes { ...comment } pageInfo { hasPreviousPage } } }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}
fragment comment on DiscussionComment { id databaseId body url createdAt updatedAt authorAssociation author { login } }";
const PARENT: &str =
    "query Parent($id: ID!) { node(id: $id) { ... on DiscussionComment { replyTo { id } } } }";
const ADD: &str = "mutation Add($discussion: ID!, $parent: ID, $body: String!) {
  addDiscussionComment(input: { discussionId: $discussion, replyToId: $parent, body: $body }) { comment { url } }
}";

fn cursor_after(page: &Value) -> Option<Value> {
    (page["pageInfo"]["hasNextPage"] == true).then(|| page["pageInfo"]["endCursor"].clone())
}

impl Github {
    fn graphql(&self, query: &str, variables: Value) -> Result<Value, Fault> {
        // An enterprise's server has it beside the REST API's `/api/v3`.
        let url = format!("{}/graphql", self.api.trim_end_matches("/v3"));
        let mut answer = self
            .clients()?
            .graphql
            .post(&url, &json!({ "query": query, "variables": variables }))?
            .json()?;
        let clause =
            format!("GitHub's discussions answered: {}", answer["errors"][0]["message"].text());
        match answer["errors"].get(0).map(|error| error["type"].text()).as_deref() {
            None => Ok(answer["data"].take()),
            Some("RATE_LIMIT" | "RATE_LIMITED") => {
                Err(Fault::Limited(Duration::from_secs(60), clause))
            }
            Some("") => Err(Fault::Passing(clause)),
            Some(_) => Err(Fault::Lasting(clause)),
        }
    }

    /// With their replies; and the latest time before which some replies were left out.
    pub(super) fn discussion_comments(
        &self,
        id: &str,
    ) -> Result<(Vec<Value>, Option<Timestamp>), Fault> {
        let (mut comments, mut cut_before, mut next) = (Vec::new(), None, Some(Value::Null));
        while let Some(after) = next {
            let page =
                self.graphql(COMMENTS, json!({ "id": id, "after": after }))?["node"]["comments"]
                    .take();
            for comment in page["nodes"].list() {
                let replies = &comment["replies"];
                if replies["pageInfo"]["hasPreviousPage"] == true {
                    cut_before = cut_before.max(time_in(&replies["nodes"][0]["createdAt"]));
                }
                comments.extend([comment].into_iter().chain(replies["nodes"].list()).cloned());
            }
            next = cursor_after(&page);
        }
        Ok((comments, cut_before))
    }

    pub(super) fn watch_discussions(&self, intake: &mut Intake, repo: &str) -> Result<(), Fault> {
        let mut span = Span::of(intake, format!("{repo} discussions"))?;
        let ((owner, name), since) = (
            repo.split_once('/').unwrap_or_default(),
            Some(span.began.max(span.read_to - OVERLAP)),
        );
        let (mut changed, mut next) = (Vec::new(), Some(Value::Null));
        while let Some(after) = next {
            let page = self.graphql(LATEST, json!({ "owner": owner, "name": name, "after": after }))?["repository"]["discussions"].take();
            let fresh: Vec<&Value> = page["nodes"]
                .list()
                .iter()
                .filter(|it| time_in(&it["updatedAt"]) >= since)
                .collect();
            next = cursor_after(&page).filter(|_| fresh.len() == page["nodes"].list().len());
            changed.extend(fresh.into_iter().cloned());
        }
        // GraphQL has no ETags, so what has long been read is not asked for at every poll.
        let newest = changed.iter().filter_map(|it| time_in(&it["updatedAt"])).max();
        let is_settled = intake.room.now().duration_since(span.read_to) > OVERLAP;
        let Some(newest) = newest.filter(|newest| *newest > span.read_to || !is_settled) else {
            return Ok(());
        };
        for discussion in changed.iter().rev() {
            let (comments, cut_before) = self.discussion_comments(&discussion["id"].text())?;
            for comment in comments.iter().filter(|it| time_in(&it["updatedAt"]) >= since) {
                let payload = json!({
                    "action": span.action(time_in(&comment["createdAt"])),
                    "repository": { "full_name": repo },
                    "discussion": { "number": discussion["number"], "node_id": discussion["id"] },
                    "comment": {
                        "id": comment["databaseId"], "node_id": comment["id"], "body": comment["body"], "html_url": comment["url"],
                        "user": comment["author"], "author_association": comment["authorAssociation"],
                    },
                });
                self.read("discussion_comment", &payload)
                    .map(|inbound| intake.take(inbound))
                    .transpose()?;
            }
            if cut_before > Some(span.read_to) {
                intake.report_gap(&format!(
                    "one thread of discussion {} had over 100 new replies",
                    discussion["number"]
                ))?;
            }
        }
        span.read_to = span.read_to.max(newest);
        span.keep(intake)
    }

    /// Threads are one level deep, so an answer to a reply goes under that reply's parent.
    pub(super) fn comment_on_discussion(
        &self,
        id: &str,
        comment: Option<&str>,
        body: &str,
    ) -> Result<String, Fault> {
        let top = |comment: &str| {
            let parent =
                self.graphql(PARENT, json!({ "id": comment }))?["node"]["replyTo"]["id"].text();
            Ok::<_, Fault>(if parent.is_empty() { comment.to_owned() } else { parent })
        };
        let added = self.graphql(
            ADD,
            json!({ "discussion": id, "parent": comment.map(top).transpose()?, "body": body }),
        )?;
        Ok(added["addDiscussionComment"]["comment"]["url"].text())
    }
}
