//! The daemon's log explains a run, and can be attached to a bug report as it is.

use crate::support::*;

const KEY: &str = "dummy-key-0123456789";

#[test]
fn the_log_has_each_request_and_command_but_no_key_prompt_or_output() {
    let mut world = World::new();
    world.set("LOCAL_KEY", KEY);
    world.raw_settings(&format!(
        "[models]\ndefault = \"local/m\"\n[providers.local]\napi = \"openai\"\n\
         base_url = \"{}/v1\"\napi_key_env = \"LOCAL_KEY\"\n",
        world.model.url
    ));
    let test = format!("test = \"python3 -m unittest # {KEY}\"\n");
    world.write("socratic.toml", &test);
    world.commit();

    let busy = Reply::Status(503, Some("0"), format!("Too busy for {KEY}."));
    world.model.queue("planner", [busy]);
    world.ok(&["start", TICKET, "--name", NAME]);
    world.ok(&["answer", NAME, "Everyone."]);
    world.ok(&["answer", NAME, "--accept"]);
    world.ok(&["approve", NAME, "1"]);
    world.ok(&["confirm", NAME, "--yes"]);

    let log = std::fs::read_to_string(world.state().join("daemon.log")).unwrap();
    for expected in [
        "model request",
        "provider=\"local\"",
        "HTTP 503",
        "attempt=2",
        "output_tokens=",
        "command ended",
        "python3 -m unittest # [key]",
    ] {
        assert_has(&log, expected);
    }
    for private in [KEY, TICKET, "Too busy", "FLAT_RATE", "Ran "] {
        assert_lacks(&log, private);
    }
}
