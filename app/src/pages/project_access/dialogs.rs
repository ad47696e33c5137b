use crate::pages::agents::suspension;
use crate::pages::change::{Change, Preview};
use crate::ui::{FieldName, handover_dialog, radios, role_options, who_in_words};
use crate::web::{Dialog, Visit};
use api::{Assignment, DEFAULT_CEILING_NAME, Problem, Project};
use policy::Permission;

pub async fn open(visit: &Visit, project: &Project) -> Result<Option<Dialog>, Problem> {
    let slug = project.slug.clone();
    let picked =
        Assignment { members: visit.query.all("who"), agents: visit.query.all("agent"), ..Assignment::default() };
    Ok(Some(match visit.param("dialog") {
        Some("add") => match cannot(visit, &picked) {
            Some(reason) => {
                let mut whom = picked
                    .agents
                    .iter()
                    .map(|agent| format!("the ceiling of `{agent}`"))
                    .chain(picked.members.iter().map(|who| format!("the role of {}", who_in_words(who))));
                let needs = visit
                    .query
                    .get("needs")
                    .and_then(Permission::parse)
                    .map(|needs| format!(", so that it includes `{needs}`"));
                handover_dialog(
                    "Ask for this change".into(),
                    format!("Change {}{}.", whom.next().unwrap_or("who has access".into()), needs.unwrap_or_default()),
                    reason,
                )
            }
            None => super::add::dialog(visit, project, picked).await?,
        },
        Some("default") => default_ceiling(visit, project).await?,
        Some(kind @ ("suspend" | "resume")) => {
            suspension(visit, slug, visit.param("agent").unwrap_or_default().into(), kind == "suspend").await
        }
        Some("remove") => {
            let (title, note) = match picked.members.is_empty() {
                true => ("Remove the ceiling", "The agent goes back under the default ceiling."),
                false => ("Remove from the project", "Any role that they have through a group stays."),
            };
            Change::Assignment { project: slug, assignment: picked }.dialog(visit, title.into(), note, "Remove").await
        }
        _ => return Ok(None),
    }))
}

fn cannot(visit: &Visit, picked: &Assignment) -> Option<String> {
    if picked.agents.is_empty() {
        visit.lacks(Permission::MembersManage)
    } else {
        visit.lacks_admin("change a ceiling")
    }
}

async fn default_ceiling(visit: &Visit, project: &Project) -> Result<Dialog, Problem> {
    let present = project.default_ceiling.as_ref().map(|role| role.key.clone()).unwrap_or_default();
    let picked = visit.query.all("role").pop();
    let change = picked.clone().map(|role| {
        Ok(Change::DefaultCeiling { project: project.slug.clone(), role: Some(role).filter(|role| !role.is_empty()) })
    });
    let mut roles = role_options(visit).await?;
    roles.push((String::new(), DEFAULT_CEILING_NAME.into(), "Caps nothing".into()));
    let picker = move || {
        radios(
            "For agents without a ceiling of their own",
            FieldName::of_page("role"),
            &picked.unwrap_or(present),
            roles,
        )
    };
    Ok(Preview::of(visit, change).await.dialog("Project default ceiling".into(), "Save", picker))
}
