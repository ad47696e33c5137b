//! What a person or a group leaves behind in projects when it is deleted.

use crate::kernel::door::Plan;
use crate::kernel::snapshot::{Part, Snapshot, owned_by};
use crate::kernel::store::sql;
use policy::SubjectId;

/// These tables have no foreign key to it, since their column may name a person, a group or the project.
pub fn plan_departure(snapshot: &Snapshot, plan: &mut Plan, subject: SubjectId) {
    let person = subject.as_person();
    for project in snapshot.projects.iter() {
        let id = project.id;
        if project.members.contains_key(&subject) {
            plan.write(
                Part::Members(id),
                sql!("DELETE FROM members WHERE project_id = $1 AND subject_id = $2", id, subject),
            );
        }
        if project.runners.values().any(|grants| grants.contains_key(&subject)) {
            plan.write(
                Part::Runners(id),
                sql!("DELETE FROM runners WHERE project_id = $1 AND subject_id = $2", id, subject),
            );
        }
        if owned_by(&project.secrets, person.into()).next().is_some() {
            plan.write(
                Part::Secrets(id),
                sql!("DELETE FROM secrets WHERE project_id = $1 AND owner_id = $2", id, person),
            );
        }
        if owned_by(&project.connectors, person.into()).next().is_some() {
            let delete = sql!("DELETE FROM connectors WHERE project_id = $1 AND owner_id = $2", id, person);
            plan.write(Part::Connectors(id), delete);
        }
        // The database itself clears the owner of an App, which makes that part stale too.
        for app in project.apps.values().filter(|app| app.people.contains(&subject) || app.owner == Some(person)) {
            plan.write(
                Part::Apps(id),
                sql!("DELETE FROM app_people WHERE app_id = $1 AND subject_id = $2", app.id, subject),
            );
        }
    }
}
