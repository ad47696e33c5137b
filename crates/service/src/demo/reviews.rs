//! The demo's history and change requests, made as anyone would make them.

use super::PROJECT;
use crate::{Caller, Result, Service};
use api::{AgentPatch, FilePut, NewChangeRequest};
use policy::Grant;

pub async fn fill(service: &Service, admin: &Caller) -> Result<()> {
    let patch = AgentPatch {
        connectors: Some(Grant::only(vec!["warehouse".into(), "helpdesk".into()])),
        secrets: Some(Grant::only(vec!["REPORTS_API_KEY".into()])),
        message: Some("Let data-checker compare the load with ticket counts".into()),
        ..AgentPatch::default()
    };
    let proposal = service.propose_agent_patch(admin, PROJECT, "data-checker", patch).await?;
    service
        .comment(
            admin,
            PROJECT,
            proposal.number,
            "Last week's gap would have shown up in the ticket counts a day sooner.",
        )
        .await?;

    let branch = "dictionary".to_owned();
    let text = "# Data dictionary\n\n`net_revenue`: sales less refunds, before tax.\n";
    let put = FilePut { branch: Some(branch.clone()), ..FilePut::default() };
    service.write_file(admin, PROJECT, "docs/dictionary.md".into(), text.into(), put).await?;
    service
        .open_change_request(
            admin,
            PROJECT,
            NewChangeRequest { title: "Begin the data dictionary".into(), head: branch },
        )
        .await
        .map(drop)
}
