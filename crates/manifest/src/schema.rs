//! The JSON Schema of `beeuni.yaml`, for editors. The reader, with its rules across keys, decides.

use crate::keys;
use crate::names::{NAME_PATTERN, SECRET_PATTERN};
use policy::{Grant, PermissionSet};
use serde_json::{Value, json};

pub fn json_schema() -> Value {
    let permissions: Vec<_> = PermissionSet::GRANTABLE
        .iter()
        .map(|permission| json!({ "const": permission, "description": permission.meaning() }))
        .collect();
    let name = json!({ "$ref": "#/definitions/name" });
    let calls = NAME_PATTERN.replace('$', r"(\s+[^\s/*][^\s*]*\*?|\s+\*|\s+(\*|[A-Za-z]+)\s+/\S*)?$");
    let calls = json!({ "type": ["string", "integer"], "pattern": calls });
    let secret = json!({ "type": ["string", "boolean"], "pattern": SECRET_PATTERN });
    let enabled = json!({ "type": ["boolean", "null"], "default": true, "description": "`false` switches it off." });
    let permission = json!({ "$ref": "#/definitions/permission" });
    let required_if = |kind: &str, key: &str| {
        json!({
            "if": { "properties": { "type": { "const": kind } } },
            "then": { "required": [key] },
        })
    };

    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": crate::FILE_NAME,
        "description": "Declares a project's agents and triggers. \
            Keys that are not listed belong to the agents' runtime.",
        "type": ["object", "null"],
        "properties": {
            keys::DEFAULT_AGENT: { "anyOf": [name, { "type": "null" }],
                "description": "The agent that a trigger runs when it names none." },
            keys::AGENTS: {
                "type": ["object", "null"],
                "propertyNames": { "pattern": NAME_PATTERN },
                "additionalProperties": { "$ref": "#/definitions/agent" },
            },
            keys::TRIGGERS: { "type": ["array", "null"], "items": { "$ref": "#/definitions/trigger" } },
        },
        "definitions": {
            "name": { "type": ["string", "integer"], "pattern": NAME_PATTERN },
            "permission": { "anyOf": permissions },
            "agent": {
                "type": ["object", "null"],
                "properties": {
                    keys::DESCRIPTION: { "type": ["string", "number", "boolean", "null"] },
                    keys::BLUEPRINT: { "description": "The folder of its bundle in the repository." },
                    keys::ENABLED: enabled,
                    keys::PERMISSIONS: grant(&permission, "What it may do in the project, within its ceiling."),
                    keys::OLD_PERMISSIONS: grant(&permission, "Deprecated: write `beeuni_permissions`."),
                    "connectors": grant(&calls, "What it may call: `SLUG`, `SLUG TOOL` or `SLUG METHOD PATH`."),
                    keys::ASK_FIRST: grant(&calls, "Those of its calls that a person must approve."),
                    "secrets": grant(&secret, "The secrets that its sessions receive."),
                    "apps": grant(&name, "The restricted and private Apps that it may enter."),
                },
            },
            "trigger": {
                "type": "object",
                "required": ["slug", "type", "prompt"],
                "properties": {
                    "slug": name,
                    "type": { "enum": ["cron", "webhook"] },
                    "cron": { "type": "string", "description": "Five fields, or six with seconds first." },
                    "timezone": { "type": ["string", "null"], "default": "UTC" },
                    "secret_env": secret,
                    "agent": { "anyOf": [name, { "type": "null" }],
                        "description": "Absent or `default`: the default agent." },
                    "prompt": { "type": ["string", "number", "boolean"] },
                    keys::ENABLED: enabled,
                },
                "allOf": [required_if("cron", "cron"), required_if("webhook", "secret_env")],
            },
        },
    })
}

fn grant(entry: &Value, description: &str) -> Value {
    json!({
        "description": description,
        "anyOf": [
            { "type": "array", "items": { "anyOf": [entry, { "const": Grant::WILDCARD }] } },
            { "enum": ["all", "none", Grant::WILDCARD, null] },
            { "type": "string", "pattern": "^([Aa][Ll][Ll]|[Nn][Oo][Nn][Ee])$" },
        ],
    })
}
