//! Checks a value against a JSON Schema, which is compiled once.

use serde_json::Value;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

type Compiled = Arc<(boon::Schemas, boon::SchemaIndex)>;

/// `name` is what the compiled schema is remembered by.
pub fn conforms(name: &str, schema: impl FnOnce() -> Value, value: &Value) -> Result<(), String> {
    static KNOWN: LazyLock<Mutex<HashMap<String, Compiled>>> = LazyLock::new(Mutex::default);
    let compile = || {
        let mut compiler = boon::Compiler::new();
        let mut schemas = boon::Schemas::new();
        compiler.add_resource("urn:schema", schema()).unwrap();
        let index = compiler.compile("urn:schema", &mut schemas).unwrap();
        Arc::new((schemas, index))
    };

    let compiled = KNOWN
        .lock()
        .unwrap()
        .entry(name.to_owned())
        .or_insert_with(compile)
        .clone();
    let (schemas, index) = &*compiled;
    schemas
        .validate(value, *index)
        .map_err(|error| format!("{error:#}"))
}
