//! The real daemon: its election, its death and its replacement.

use crate::support::project::shell;
use crate::support::*;
use std::process::Stdio;

fn pid(world: &World) -> Value {
    world.json(&["daemon", "status", "--json"])["pid"].clone()
}

/// The command that takes the obvious next decision, if the session is not closed.
fn next_command(world: &World) -> Option<Vec<&'static str>> {
    let status = world.json(&["status", "--json"]);
    let run = &status["runs"][0];

    let command = match (run["status"].as_str(), run["pending"][0]["code"].as_str()) {
        (None, _) => vec!["start", TICKET, "--name", NAME],
        (Some("closed"), _) => return None,
        (_, Some("paused")) => vec!["resume", NAME],
        (_, Some("question")) => vec!["answer", NAME, "My own answer."],
        (Some("option-pending"), Some("gate")) => vec!["approve", NAME, "1"],
        (Some("plan-pending"), Some("gate")) => vec!["confirm", NAME, "--yes"],
        (Some("done-pending-close"), Some("gate")) => vec!["close", NAME],
        _ => panic!("stuck: {status:#}"),
    };
    Some(command)
}

/// The documents and the code, without the lines that hold times and paths.
fn outcome(world: &World) -> [String; 4] {
    let timeless = |text: String| {
        text.lines()
            .filter(|line| {
                !line.starts_with("Ran ")
                    && !line.contains("File \"")
                    && !line.starts_with("Confirmed by")
            })
            .collect::<Vec<_>>()
            .join("\n")
    };
    [SESSION, PLAN, "shipping.py", "test_shipping.py"].map(|file| timeless(world.read(file)))
}

#[test]
fn killing_the_daemon_at_every_model_call_loses_no_answer_and_repeats_only_that_call() {
    let calm = World::new();
    while let Some(command) = next_command(&calm) {
        calm.ok(&command);
    }
    let steps = |world: &World| {
        world
            .model
            .all()
            .iter()
            .map(|asked| (asked.role.clone(), asked.turn))
            .collect::<Vec<_>>()
    };

    let world = World::new();
    let model = world.model.clone();
    // Every call is held the first time, and answered the second.
    let hold = world.model.hold(move |_| model.all().len() % 2 == 1);
    let mut kills = 0;

    while let Some(command) = next_command(&world) {
        let mut child = world
            .program()
            .args(&command)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        until("the command's end or the next call", || {
            hold.is_reached() || child.try_wait().unwrap().is_some()
        });

        if hold.is_reached() {
            hold.reached();
            world.kill_daemon();
            kills += 1;
            assert_eq!(child.wait().unwrap().code(), Some(1));
        }
    }

    assert_eq!(kills, steps(&calm).len());
    assert_eq!(
        steps(&world),
        steps(&calm)
            .into_iter()
            .flat_map(|step| [step.clone(), step])
            .collect::<Vec<_>>()
    );
    assert_eq!(outcome(&world), outcome(&calm));
}

#[test]
fn kills_at_seeded_moments_end_in_the_same_documents_and_tree() {
    let calm = World::new();
    while let Some(command) = next_command(&calm) {
        calm.ok(&command);
    }

    let wanted = tries("SOCRATIC_KILLS", 25);
    let mut random = fastrand::Rng::with_seed(7);
    let mut kills = 0;
    while kills < wanted {
        let world = World::new();
        while let Some(command) = next_command(&world) {
            let mut child = world
                .program()
                .args(&command)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap();

            // The moment is the test's input: whenever it falls, the outcome must be the same.
            let longest = if command[0] == "confirm" || command[0] == "resume" {
                300_000
            } else {
                40_000
            };
            std::thread::sleep(std::time::Duration::from_micros(random.u64(..longest)));
            if kills < wanted && child.try_wait().unwrap().is_none() {
                world.kill_daemon();
                kills += 1;
            }
            child.wait().unwrap();
        }

        assert_eq!(outcome(&world), outcome(&calm));
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn a_command_dies_with_the_daemon_is_not_run_again_and_can_be_undone() {
    for sandboxed in [true, false] {
        let mut world = World::new();
        if sandboxed {
            world.require_sandbox();
        } else {
            world.only_programs(&["git", "python3", "tail"]);
        }

        let mut editor = Editor::relayed(&world);
        editor.reach("plan-pending");
        let before = world.tree();
        let beacon = format!("beacon-{}-{sandboxed}", std::process::id());
        world.model.queue(
            "implementer",
            [
                calls([shell(&format!(
                    "echo once >> began; tail -f /dev/null {beacon}"
                ))]),
                submit(
                    "implementer",
                    json!({"status": "BLOCKED", "question": "What now?"}),
                ),
            ],
        );

        editor.set_going(ActionKind::Confirm, "", "");
        if !sandboxed {
            editor.idle();
            editor.set_going(ActionKind::Allow, "", "");
        }

        let alive = || is_running(&beacon);
        until("the command", || {
            world.path(&world.in_session("began")).exists() && alive()
        });
        world.kill_daemon();
        until("the command's end", || !alive());

        world.ok(&["resume", NAME]);
        assert_has(
            &world.model.last("implementer").words,
            "This call was interrupted",
        );
        assert_eq!(world.tree(), before);

        world.ok(&["apply", NAME]);
        assert_eq!(world.read("began"), "once\n");
        world.ok(&["undo", NAME]);
        assert_eq!(world.tree(), before);
    }
}

#[test]
fn the_relay_outlives_the_daemon_and_an_unsaved_buffer_gets_nothing_twice() {
    let world = World::new();
    let mut editor = Editor::relayed(&world);
    editor.start();
    editor.open(SESSION);
    let on_disk = world.read(SESSION);

    editor.type_after(SESSION, "**Answer:** ", "All 🙂.");
    editor.take(ActionKind::Answer);
    editor.type_after(SESSION, "**Answer:** ", "A setting.");
    editor.sync();
    let text = editor.text(SESSION);
    let first = pid(&world);

    world.kill_daemon();
    until("the next daemon", || {
        let current = pid(&world);
        !current.is_null() && current != first
    });

    assert_eq!(editor.underlined(SESSION, "question").len(), 1);
    assert_eq!((editor.text(SESSION), world.read(SESSION)), (text, on_disk));

    assert_eq!(editor.take(ActionKind::Answer).status, "option-pending");
    assert_has(
        world.model.last("ideation").input("engineering_answers"),
        "Answer: A setting.",
    );
}

#[test]
fn what_a_dead_editor_and_a_dead_daemon_held_still_reaches_the_file() {
    let world = World::new();
    let mut editor = Editor::relayed(&world);
    editor.start();
    editor.open(SESSION);
    editor.take_with(ActionKind::Answer, "", "All.");
    let text = editor.text(SESSION);

    let daemon = pid(&world).as_u64().unwrap() as u32;
    system::signal(daemon, system::Signal::Stop);
    drop(editor);
    system::signal(daemon, system::Signal::Kill);

    assert_has(&world.ok(&["status"]), "grilling-pending");
    until("the file", || world.read(SESSION) == text);
}

#[test]
fn a_run_goes_on_after_the_editor_closes_and_then_the_daemon_leaves() {
    let world = World::new();
    let hold = world.model.hold_role("task_context");
    let mut editor = Editor::relayed(&world);
    editor.begin(json!({"ticket": TICKET, "name": NAME}));
    hold.reached();

    let status = world.json(&["daemon", "status", "--json"]);
    let socket = std::path::PathBuf::from(status["socket"].as_str().unwrap());
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&socket.parent().unwrap().metadata().unwrap()) & 0o777,
        0o700
    );

    drop(editor);
    drop(hold);
    until("the questions", || {
        world.read(SESSION).contains("**Answer:**")
    });
    until("the daemon's exit", || !socket.exists());
}

#[test]
fn sixteen_clients_that_start_at_once_elect_one_daemon() {
    let rounds = tries("SOCRATIC_ELECTIONS", 5);
    let world = World::new();
    for _ in 0..rounds {
        let hello = |_| {
            let mut child = world
                .program()
                .arg("lsp")
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap();
            let request = lsp_server::Request::new(
                1.into(),
                "socratic/hello".to_owned(),
                json!({"env": {}, "settings": ""}),
            );
            lsp_server::Message::from(request)
                .write(child.stdin.as_mut().unwrap())
                .unwrap();
            child
        };

        let mut relays: Vec<_> = (0..16).map(hello).collect();
        let replies = relays.iter_mut().map(|relay| {
            let mut output = std::io::BufReader::new(relay.stdout.as_mut().unwrap());
            let reply = json!(lsp_server::Message::read(&mut output).unwrap());
            reply["result"]["pid"].as_u64().unwrap()
        });
        assert_eq!(replies.collect::<std::collections::BTreeSet<_>>().len(), 1);

        for mut relay in relays {
            assert!(relay.wait().unwrap().success());
        }
        world.ok(&["daemon", "stop"]);
    }
}

#[test]
fn a_newer_client_replaces_an_idle_daemon_but_not_a_working_one() {
    let world = World::new();
    let newer = world.home.join("socratic");
    let mut copy = world.command("cp");
    copy.arg(env!("CARGO_BIN_EXE_socratic")).arg(&newer);
    assert_eq!(World::finish(&mut copy).code, 0);
    let mut postdate = world.command("touch");
    postdate.args(["-d", "tomorrow"]).arg(&newer);
    assert_eq!(World::finish(&mut postdate).code, 0);

    let hold = world.model.hold_role("task_context");
    let mut editor = Editor::relayed(&world);
    editor.begin(json!({"ticket": TICKET, "name": NAME}));
    hold.reached();
    let old = pid(&world);

    assert_has(
        &World::finish(world.command(newer.to_str().unwrap()).arg("status")).out,
        "running",
    );
    assert_eq!(pid(&world), old);

    drop(hold);
    editor.idle();
    assert_has(
        &World::finish(world.command(newer.to_str().unwrap()).arg("status")).out,
        "question",
    );
    assert_ne!(pid(&world), old);
    #[cfg(target_os = "linux")]
    assert_eq!(
        std::fs::read_link(format!("/proc/{}/exe", pid(&world))).unwrap(),
        newer
    );

    until("the relay's return", || {
        world.json(&["daemon", "status", "--json"])["clients"] == 1
    });
    assert_eq!(editor.reach("option-pending").status, "option-pending");
}

#[test]
fn the_foreground_daemon_serves_until_it_is_stopped() {
    let world = World::new();
    let mut service = world
        .program()
        .args(["daemon", "run"])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    until("the service", || pid(&world) == service.id());

    assert_has(&world.refused(&["daemon", "run"]), "running already");
    assert_has(&world.ok(&["start", TICKET]), "Does free shipping apply");

    world.ok(&["daemon", "stop"]);
    assert!(service.wait().unwrap().success());
    assert_has(&world.refused(&["daemon", "status"]), "not running");
}

#[test]
fn private_state_from_a_newer_version_is_refused_and_a_torn_line_is_mended() {
    let mut world = World::new();
    world.editor().reach("option-pending");
    world.restart();
    let journal = world.state().join(
        World::files_in(&world.state())
            .into_keys()
            .find(|path| path.ends_with("journal.jsonl"))
            .unwrap(),
    );

    let whole = std::fs::read_to_string(&journal).unwrap();
    std::fs::write(
        &journal,
        whole.replacen("{\"format\":2}", "{\"format\":99}", 1),
    )
    .unwrap();
    assert_says(
        &world.editor().state(),
        DiagnosticCode::Failed,
        "newer version",
    );

    world.restart();
    std::fs::write(&journal, format!("{whole}{{\"commit\":{{\"fac")).unwrap();
    world.editor().reach("plan-pending");
    world.restart();
    assert_eq!(world.editor().state().usage.requests, 8);
}

#[test]
fn the_relay_takes_text_that_is_not_unicode() {
    let world = World::new();
    let mut relay = world
        .program()
        .arg("lsp")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = relay.stdin.take().unwrap();
    let mut output = std::io::BufReader::new(relay.stdout.take().unwrap());

    for (text, read) in [
        (&b"\xff"[..], "\u{fffd}"),
        (br"\ud83d \\ud83d \ud83d\ude42", "\u{fffd} \\ud83d 🙂"),
    ] {
        let body = [br#"{"id": ""#, text, br#"", "method": "shutdown"}"#].concat();
        let message = [
            format!("Content-Length: {}\r\n\r\n", body.len()).into_bytes(),
            body,
        ]
        .concat();

        std::io::Write::write_all(&mut input, &message).unwrap();
        assert_eq!(
            json!(lsp_server::Message::read(&mut output).unwrap())["id"],
            read
        );
    }

    drop(input);
    assert!(relay.wait().unwrap().success());
}

#[test]
fn a_client_may_leave_out_fields_and_escapes() {
    let world = World::new();
    let mut editor = Editor::connected(&world, world.project.clone());
    assert_eq!(
        editor.request("socratic/runs", Value::Null).unwrap_err(),
        "Send initialize first."
    );

    let capabilities = json!({"window": 1, "general": {"positionEncodings": [7, "utf-8"]}});
    let result = editor
        .request("initialize", json!({"capabilities": capabilities}))
        .unwrap();
    assert_eq!(result["capabilities"]["positionEncoding"], "utf-8");
    assert_eq!(
        editor.request("nothing", Value::Null).unwrap_err(),
        "There is no method nothing."
    );

    let uri = format!("{}/[id].py", editor.uri("pages").as_str());
    let text = "# TODO: ship large orders free\n";
    let item = json!({"uri": uri, "languageId": "python", "version": 1, "text": text});
    editor.notify("textDocument/didOpen", json!({"textDocument": item}));
    let params = json!({"textDocument": {"uri": uri}, "range": ls_types::Range::default()});
    let actions = editor.request("textDocument/codeAction", params).unwrap();
    assert_eq!(actions[0]["title"], "Start session from this TODO");
}

#[test]
fn the_log_is_bounded_and_shows_requests_without_their_text() {
    let world = World::new();
    let log = world.state().join("daemon.log");
    world.ok(&["status"]);
    std::fs::write(&log, "x".repeat(2 << 20)).unwrap();

    world.ok(&["start", TICKET]);

    let log = std::fs::read_to_string(log).unwrap();
    assert!(log.len() < 1 << 20);
    assert_has(&log, "lsp{method=\"workspace/executeCommand\" client=");
    assert_lacks(&log, TICKET);
}
