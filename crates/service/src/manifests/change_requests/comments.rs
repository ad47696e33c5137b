//! The comments on a change request.

use crate::kernel::snapshot::{Part, new_id, timestamp};
use crate::kernel::store::sql;
use crate::{Caller, Result, Service};
use api::{Code, Comment, Problem};
use policy::{CommentId, Operation, Permission, ProjectId, ResourceName, Time};
use sqlx::FromRow;

const MOST_COMMENTS: usize = 1_000;
const MOST_COMMENT_CHARACTERS: i64 = 500_000;
const LONGEST_COMMENT: usize = 10_000;

#[derive(FromRow)]
struct CommentRow {
    author: String,
    time: Time,
    text: String,
}

impl Service {
    pub async fn comment(&self, caller: &Caller, slug: &str, number: i64, text: &str) -> Result<Comment> {
        let (project, _) = self.find_request(caller, slug, Permission::ReviewSubmit, number).await?;
        let text = text.trim().replace("\r\n", "\n").replace('\r', "\n");
        if !(1..=LONGEST_COMMENT).contains(&text.chars().count())
            || text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t'))
        {
            let rule = format!("A comment has from 1 to {LONGEST_COMMENT} characters, and no control characters.");
            return Err(Problem::bad_field("text", rule));
        }
        self.change(caller, |acting, plan| {
            acting.require_for(
                acting.present_project(project.id)?,
                Permission::ReviewSubmit,
                ResourceName::ChangeRequest(number),
            )?;
            let insert = sql!(
                "INSERT INTO comments (id, project_id, number, author, time, text) SELECT $1, $2, $3, $4, $5, $6
                 WHERE (SELECT COUNT(*) < $7 AND COALESCE(SUM(LENGTH(text)), 0) < $8
                     FROM comments
                        WHERE project_id = $2 AND number = $3)",
                new_id::<CommentId>(),
                project.id,
                number,
                acting.actor(),
                acting.now,
                &text,
                MOST_COMMENTS as i64,
                MOST_COMMENT_CHARACTERS,
            );
            let full = Code::TooLarge.because(format!(
                "A change request has at most {MOST_COMMENTS} comments, \
                 of {MOST_COMMENT_CHARACTERS} characters together."
            ));
            plan.write_or(Part::Git(project.id), insert, full);
            plan.record(acting.attempt(&project, Operation::ChangeRequestComment, ResourceName::ChangeRequest(number)));
            Ok(Comment { author: acting.actor().to_string(), time: timestamp(acting.now), text: text.clone() })
        })
        .await
    }

    pub(super) async fn comments(&self, project: ProjectId, number: i64) -> Result<Vec<Comment>> {
        let select = sql!(
            "SELECT author, time, text FROM comments WHERE project_id = $1 AND number = $2 ORDER BY time",
            project,
            number
        );
        let rows = self.store.fetch::<CommentRow>(select).await?;
        Ok(rows
            .into_iter()
            .map(|CommentRow { author, time, text }| Comment { author, time: timestamp(time), text })
            .collect())
    }
}
