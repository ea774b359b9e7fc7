//! Repairs parameters that real clients send and LSP's types would refuse.

use super::uri;
use ls_types::InitializeParams;
use ls_types::notification::{DidChangeWorkspaceFolders, Initialized, Notification};
use ls_types::request::{CodeActionRequest, Initialize, Request, WorkspaceSymbolRequest};
use serde_json::{Map, Value};

pub fn repair(method: &str, mut params: Value) -> Value {
    escape_uris(&mut params);

    match method {
        Initialize::METHOD => return repair_initialize(params),
        Initialized::METHOD => return empty_object(),
        CodeActionRequest::METHOD => {
            // These come from every server that the editor runs, and none of them is read.
            let context = field_or(&mut params, "context", empty_object());
            *field_or(context, "diagnostics", Value::Null) = empty_array();
        }
        WorkspaceSymbolRequest::METHOD => {
            field_or(&mut params, "query", "".into());
        }
        DidChangeWorkspaceFolders::METHOD => {
            let event = field_or(&mut params, "event", empty_object());
            name_folders(field_or(event, "added", empty_array()));
            name_folders(field_or(event, "removed", empty_array()));
        }
        _ => {}
    }
    params
}

fn empty_object() -> Value {
    Value::Object(Map::new())
}

fn empty_array() -> Value {
    Value::Array(Vec::new())
}

/// An object's field, set to `default` if it is missing or null.
fn field_or<'v>(object: &'v mut Value, name: &str, default: Value) -> &'v mut Value {
    if !object.is_object() {
        *object = empty_object();
    }

    let field = &mut object[name];
    if field.is_null() {
        *field = default;
    }
    field
}

fn name_folders(folders: &mut Value) {
    for folder in folders.as_array_mut().into_iter().flatten() {
        field_or(folder, "name", "".into());
    }
}

fn escape_uris(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(escape_uris),
        Value::Object(fields) => {
            for (name, field) in fields {
                match (name.as_str(), field) {
                    ("uri" | "rootUri", Value::String(text)) => uri::make_valid(text),
                    (_, field) => escape_uris(field),
                }
            }
        }
        _ => {}
    }
}

/// One malformed capability must not cost a client the others, or its connection.
fn repair_initialize(mut params: Value) -> Value {
    let with_capabilities = |mut params: Value| {
        field_or(&mut params, "capabilities", empty_object());
        params
    };
    let is_valid =
        |params| serde_json::from_value::<InitializeParams>(with_capabilities(params)).is_ok();

    name_folders(field_or(&mut params, "workspaceFolders", empty_array()));
    with_capabilities(valid_part(params, &is_valid).unwrap_or_default())
}

/// A value without the fields and items that `is_valid` refuses when it is given them alone.
fn valid_part(value: Value, is_valid: &dyn Fn(Value) -> bool) -> Option<Value> {
    if is_valid(value.clone()) {
        return Some(value);
    }

    let part = match value {
        Value::Object(fields) => {
            let mut valid = Map::new();
            for (name, field) in fields {
                let is_valid_field = |field| is_valid(Value::from_iter([(name.clone(), field)]));
                if let Some(field) = valid_part(field, &is_valid_field) {
                    valid.insert(name, field);
                }
            }
            Value::Object(valid)
        }
        Value::Array(mut items) => {
            items.retain(|item| is_valid(Value::Array(vec![item.clone()])));
            Value::Array(items)
        }
        _ => return None,
    };
    is_valid(part.clone()).then_some(part)
}
