// The rules once more, as plainly as they read. Nothing here is shared with `policy`.
// A permission is an entity. It is `in` each role and each declaration that lists it, and
// `project.backend.read` is `in` `project.backend.write`.

// What an agent may do in its project.
permit (principal is Agent, action == Action::"hold", resource == Permission::"project.read");

permit (principal is Agent, action == Action::"hold", resource is Permission)
when { principal.declares_all || resource in principal.declared }
when { !(principal has ceiling) || resource in principal.ceiling };

forbid (principal is Agent, action == Action::"hold", resource == Permission::"project.credentials.issue");

// What a person may do. Each membership is a role that is theirs, or a group's, and hasn't expired.
permit (principal is Person, action == Action::"hold", resource is Permission)
when { principal.account_role != "member" || resource in principal.roles };

forbid (principal is Person, action, resource)
unless { principal.active || resource is App && ["public", "password"].contains(resource.mode) };

// Who may run an agent. `context.holds` is what this model itself answered to `hold`.
permit (principal is Person, action == Action::"run", resource is Agent)
when { principal in resource.runners && context.holds.contains("project.session.start") };

// Who gets into an App.
permit (principal, action == Action::"open", resource is App)
when { resource.mode == "public" };

permit (principal is Agent, action == Action::"open", resource is App)
when { context.holds.contains("project.app.read") && principal.enabled }
when {
    resource.mode == "project" ||
    ["restricted", "private"].contains(resource.mode) && (principal.lists_all_apps || principal.apps.contains(resource))
}
unless { resource.blocked.contains(principal) };

permit (principal is Person, action == Action::"open", resource is App)
when { context.holds.contains("project.app.read") }
when {
    resource.mode == "project" ||
    ["restricted", "private"].contains(resource.mode) && resource.owner == principal ||
    resource.mode == "restricted" && principal in resource.people
};

permit (principal is Person, action == Action::"open", resource is App)
when { resource.mode == "password" && context.knows_password };
