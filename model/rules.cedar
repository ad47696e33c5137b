// The rules once more, as plainly as they read. Nothing here is shared with `policy`.
// A permission is an entity. It is `in` each role and each declaration that lists it, and
// `project.backend.read` is `in` `project.backend.write`.

// What an agent may do in its project.
permit (principal is Agent, action == Action::"hold", resource == Permission::"project.read");

permit (principal is Agent, action == Action::"hold", resource is Permission)
when { principal.declares_all || resource in principal.declared }
when { !(principal has ceiling) || resource in principal.ceiling };

forbid (principal is Agent, action == Action::"hold", resource == Permission::"project.credentials.issue");

forbid (principal is Agent, action == Action::"hold", resource)
unless { principal.enabled };

// What a person may do. Each membership is a role that is theirs, or a group's, and hasn't expired.
permit (principal is Person, action == Action::"hold", resource is Permission)
when { principal.account_role != "member" || resource in principal.roles };

forbid (principal is Person, action, resource)
unless { principal.active || resource is App && ["public", "password"].contains(resource.mode) };

// Who may run an agent. Each fact in `context` is what this model itself answered to an earlier question.
permit (principal is Person, action == Action::"run", resource is Agent)
when { principal in resource.runners && context.holds.contains("project.session.start") };

permit (principal is Token, action == Action::"run", resource is Agent)
when { principal.is_for_project && context.works }
when { principal.agents.contains(resource) && context.person_runs.contains(resource) };

permit (principal is Session, action == Action::"run", resource is Agent)
when { if principal has on_behalf_of then context.person_runs.contains(resource) else principal.agent == resource };

// Who gets into an App.
permit (principal, action == Action::"open", resource is App)
when { resource.mode == "public" };

permit (principal is Agent, action == Action::"open", resource is App)
when { context.holds.contains("project.app.read") }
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

permit (principal is Stranger, action == Action::"open", resource is App)
when { resource.mode == "password" && context.knows_password };

// Whether a token works. A token is `in` the one that made it, and one whose maker is gone is `in` `Token::"revoked"`.
permit (principal is Token, action == Action::"work", resource)
when { principal.person.active && !principal.expired }
when { !principal.is_for_project || context.holds.contains("project.read") }
unless { principal in Token::"revoked" };

// Whether a session still runs.
permit (principal is Session, action == Action::"work", resource)
when { !principal.expired && principal.agent.enabled }
when { !(principal has parent) || context.running.contains(principal.parent) }
when { !(principal has source) || context.working.contains(principal.source) }
when {
    if principal has sponsor || principal has token
    then context.starter_runs.contains(principal.agent)
    else principal has parent && principal.parent.agent == principal.agent
};

// Who may learn of a session.
permit (principal is Person, action == Action::"see", resource is Session)
when {
    principal.account_role != "member" || !resource.private ||
    resource has creator && resource.creator == principal ||
    resource has sponsor && resource.sponsor == principal
};

permit (principal is Token, action == Action::"see", resource is Session)
when { resource has token && resource.token == principal };

permit (principal is Session, action == Action::"see", resource is Session)
when { !resource.private || resource == principal || resource has parent && resource.parent == principal };

// Who may stop one, and who renew it. Both take seeing it.
permit (principal, action == Action::"stop", resource is Session)
when { context.sees }
when {
    context.holds.contains("project.session.stop") || resource == principal ||
    resource has sponsor && resource.sponsor == principal ||
    resource has token && resource.token == principal ||
    resource has parent && resource.parent == principal
};

permit (principal, action == Action::"renew", resource is Session)
when { context.sees }
when {
    resource has sponsor && resource.sponsor == principal ||
    resource has token && resource.token == principal ||
    resource has parent && resource.parent == principal && context.holds.contains("project.session.start")
};

// Which calls an agent may make. A call has `entries`: each entry that names it as it was sent, with `*` for `all`.
permit (principal is Agent, action == Action::"call", resource is Call)
when { principal.enabled && resource.fits_a_connector }
when { principal.connectors.containsAny(resource.entries) }
when { !(principal has ceiling) || principal.ceiling.connectors.containsAny(resource.entries) };

forbid (principal is Agent, action == Action::"call", resource is Call)
when { resource.is_ambiguous }
unless { context.has_all_of_it };

// Whether a manifest or a ceiling asks before a call. `lenient_entries` name it as any upstream might read it.
permit (principal, action == Action::"ask", resource is Call)
when {
    principal.ask_first.containsAny(resource.lenient_entries) ||
    principal.asked_kinds.containsAny(resource.other_kinds)
};

// Which secrets an agent receives.
permit (principal is Agent, action == Action::"receive", resource is Secret)
when { principal.enabled && resource.exists }
when { principal.secrets.containsAny(resource.entries) }
when { !(principal has ceiling) || principal.ceiling.secrets.containsAny(resource.entries) };
