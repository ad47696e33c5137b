use super::editor::{ManifestEditor, rows_for};
use super::listing::listing;
use crate::fault::Fault;
use crate::ui::Fill::{Hidden, Typed};
use crate::ui::{
    Action, CommitForm, Heading, after_commit, crumb, field, hidden_fields, linked_issues, problem_notice, submission,
    textarea_html,
};
use crate::web::{Page, Visit, current_visit};
use api::{Code, ManifestFile, ManifestPut, Problem, Saved, count_issues, paths, short_commit};
use leptos::prelude::*;
use policy::Permission;
use service::Rebased;

const TITLE: &str = "Manifest";

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let file = visit.service.get_manifest(&visit.caller, visit.in_path("project")).await?;
    let base = visit.posted.get("base").map(Into::into);
    let typed = visit.posted.all("text").pop().map(|text| ManifestPut { text, base, ..ManifestPut::default() });
    match typed {
        Some(typed) if visit.posted.get("step") != Some("edit") => review(visit, file, typed).await,
        Some(typed) => edit(visit, file, Some(typed), None).await,
        None if visit.param("step") == Some("edit") && visit.lacks(Permission::AgentWrite).is_none() => {
            edit(visit, file, None, None).await
        }
        None => Ok(show(visit, file)),
    }
}

fn heading(lead: AnyView, actions: AnyView) -> AnyView {
    view! {
        <Heading title=TITLE trail=vec![crumb("Customize", None)] lead=lead>
            {actions}
        </Heading>
    }
    .into_any()
}

fn show(visit: Visit, file: ManifestFile) -> Page {
    Page::new(TITLE, move || {
        let slug = visit.in_path("project");
        let label = if file.commit.is_some() { "Edit as text" } else { "Write it" };
        let edit = view! {
            <Action
                label=label
                class="button primary"
                href=visit.url_with(&[("step", "edit"), ("line", "")])
                unless=visit.lacks(Permission::AgentWrite)
            />
        };
        let Some(commit) = file.commit else {
            let empty = view! {
                <div class="card">
                    <p class="empty">
                        "This project has no commit yet. Write its manifest here, or add an agent under Agents."
                    </p>
                </div>
            };
            return view! {
                {heading("beeuni.yaml declares the project's agents.".into_any(), edit.into_any())}
                {empty}
            }
            .into_any();
        };
        let lead = view! {
            <code>"beeuni.yaml"</code>
            " at "
            <code>{short_commit(&commit).to_owned()}</code>
            {format!(" has {}.", count_issues(&file.issues))}
        };
        let line = visit.query.get("line").and_then(|line| line.parse().ok()).unwrap_or(1);
        view! {
            {heading(lead.into_any(), edit.into_any())}
            {(!file.issues.is_empty())
                .then(|| {
                    view! {
                        <section class="card padded" aria-label="Issues">
                            {linked_issues(slug, &file.issues)}
                        </section>
                    }
                })}
            {listing(slug, &file.text, &file.issues, line)}
        }
        .into_any()
    })
}

async fn edit(
    visit: Visit,
    file: ManifestFile,
    typed: Option<ManifestPut>,
    refusal: Option<Problem>,
) -> Result<Page, Problem> {
    let project = visit.in_path("project").to_owned();
    let is_draft = typed.is_some();
    let (text, base, issues) = match typed {
        Some(ManifestPut { text, base, .. }) => {
            let issues = visit.service.check_manifest(&visit.caller, &project, text.clone()).await?;
            (text.trim_start_matches('\u{feff}').to_owned(), base, issues)
        }
        None => (file.text.trim_start_matches('\u{feff}').to_owned(), file.commit, file.issues),
    };
    Ok(Page::new(TITLE, move || {
        let lines = text.replace("\r\n", "\n").split(['\n', '\r']).count();
        let page = paths::manifest(&project);
        let actions = view! {
            <a class="button" href=page.clone() data-keeps-draft>
                "Discard"
            </a>
            <button class="button primary" form="manifest">
                "Review and commit"
            </button>
        };
        view! {
            {heading(
                "Change anything in beeuni.yaml. You see what it does to access before it is committed.".into_any(),
                actions.into_any(),
            )}
            {refusal.as_ref().or(visit.problem()).map(problem_notice)}
            <form id="manifest" method="post" action=page>
                {hidden_fields([("base", base.unwrap_or_default())])}
                <ManifestEditor project=project lines=lines issues=issues is_draft=is_draft>
                    <textarea
                        name="text"
                        aria-label="beeuni.yaml"
                        rows=rows_for(lines)
                        wrap="off"
                        spellcheck="false"
                        autocapitalize="off"
                        inner_html=textarea_html(&text)
                    ></textarea>
                </ManifestEditor>
            </form>
        }
    }))
}

async fn review(visit: Visit, file: ManifestFile, typed: ManifestPut) -> Result<Page, Problem> {
    let project = visit.in_path("project").to_owned();
    let Rebased { put, conflicts } =
        visit.service.rebase_typed(&visit.caller, &project, typed.text.clone(), typed.base.clone()).await?;
    if conflicts > 0 {
        return edit(visit, file, Some(put), Some(in_conflict(conflicts))).await;
    }
    let saved: Saved =
        match visit.service.put_manifest(&visit.caller, &project, ManifestPut { dry_run: true, ..put.clone() }).await {
            Ok(saved) => saved,
            Err(problem) => return edit(visit, file, Some(typed), Some(problem)).await,
        };
    Ok(Page::new(TITLE, move || {
        let sends = submission!(CommitManifest {
            project: Hidden(project),
            text: Hidden(put.text),
            base: Hidden(put.base),
            message: Typed
        });
        let back = view! {
            <button class="button" formnovalidate name="step" value="edit" form="back">
                "Back to the text"
            </button>
        };
        view! {
            {heading("Nothing is committed yet.".into_any(), back.into_any())}
            <form id="back" method="post">
                {hidden_fields(sends.hidden())}
            </form>
            <section class="card padded stack narrow" aria-label="Review and commit" data-holds-draft>
                <CommitForm
                    sends=sends
                    message=field!(CommitManifest.message)
                    outcome=Ok(saved)
                    unless=visit.lacks(Permission::AgentWrite)
                />
            </section>
        }
    }))
}

fn in_conflict(conflicts: usize) -> Problem {
    Code::EditConflict.because(format!(
        "Someone else has changed the same lines since you began, in {}. Both versions stand below, between \
         `<<<<<<<` and `>>>>>>>`. Keep what should stay, and remove the marks. Their other changes are merged in.",
        api::count(conflicts, "place")
    ))
}

#[server(prefix = "/fn", endpoint = "manifest/commit")]
async fn commit_manifest(
    project: String,
    #[server(default)] text: String,
    base: Option<String>,
    message: Option<String>,
) -> Result<String, Fault> {
    let visit = current_visit();
    let base = base.filter(|base| !base.is_empty());
    let Rebased { put, conflicts } = visit.service.rebase_typed(&visit.caller, &project, text, base).await?;
    if conflicts > 0 {
        return Err(in_conflict(conflicts).into());
    }
    let saved = visit.service.put_manifest(&visit.caller, &project, ManifestPut { message, ..put }).await?;
    Ok(after_commit(&paths::manifest(&project), &saved))
}
