"""Does the main job on the demo, with a client that was generated from /v1/openapi.json."""

import sys

from beeuni_client import AuthenticatedClient, models
from beeuni_client.api.agents import get_agent, list_agents, patch_agent
from beeuni_client.api.apps import list_app_agents
from beeuni_client.api.ceilings import set_ceiling
from beeuni_client.api.decisions import evaluation
from beeuni_client.api.sessions import start_session

client = AuthenticatedClient(base_url=sys.argv[1], token=sys.argv[2])
PROJECT = "reports"
AGENT = "report-writer"

assert AGENT in [agent.name for agent in list_agents.sync(PROJECT, client=client).items]

patch = models.AgentPatch(permissions=["project.app.read", "project.delete"], apps=["reports-dashboard"], secrets="all")
saved = patch_agent.sync(PROJECT, AGENT, client=client, body=patch)
assert "project.delete" in [item.name for item in saved.access[0].gains], saved

capped = set_ceiling.sync(PROJECT, AGENT, client=client, body=models.CeilingPut(role="member"))
assert [item.name for item in capped.agents[0].losses] == ["project.delete"], capped
assert get_agent.sync(PROJECT, AGENT, client=client).blocked == ["project.delete"]

reaching = list_app_agents.sync(PROJECT, "reports-dashboard", client=client)
assert AGENT in [agent.name for agent in reaching.items if agent.admitted], reaching

question = models.Question(
    subject=models.Entity(type_="agent", id=f"{PROJECT}/{AGENT}"),
    action=models.Action(name="project.delete"),
    resource=models.Entity(type_="project", id=PROJECT),
)
assert evaluation.sync(client=client, body=question).context.code == "agent_ceiling_insufficient"

session = start_session.sync(PROJECT, client=client, body=models.NewSession(agent=AGENT))
refusal = list_agents.sync(PROJECT, client=AuthenticatedClient(base_url=sys.argv[1], token=session.token))
assert refusal.code == "agent_scope_insufficient", refusal
print("Done")
