//! What a job needs beyond the sandbox's defaults, and the path with no sandbox.

use crate::safety::attempt;
use crate::support::project::{edit, prepare, prove, shell, write};
use crate::support::*;
use std::io::Write;

/// A real crate from this project's own lock file, served by a registry on loopback.
fn registry() -> (String, String) {
    let lock: toml::Table = include_str!("../../Cargo.lock").parse().unwrap();
    let package = lock["package"]
        .as_array()
        .unwrap()
        .iter()
        .find(|package| package["name"].as_str() == Some("strsim"))
        .unwrap();
    let version = package["version"].as_str().unwrap().to_owned();
    let checksum = package["checksum"].as_str().unwrap();

    let cargo_home = std::env::var_os("CARGO_HOME")
        .map_or_else(|| std::env::home_dir().unwrap().join(".cargo"), Into::into);
    let mut caches = std::fs::read_dir(cargo_home.join("registry/cache"))
        .unwrap()
        .flatten();
    let archive = caches
        .find_map(|cache| std::fs::read(cache.path().join(format!("strsim-{version}.crate"))).ok())
        .unwrap();

    let entry = json!({
        "name": "strsim",
        "vers": version,
        "deps": [],
        "cksum": checksum,
        "features": {},
        "yanked": false,
    });
    let url = http::serve(move |request, stream| match request.path.as_str() {
        "/config.json" => http::respond_json(
            stream,
            200,
            "",
            &json!({"dl": format!("http://{}/crates", request.headers["host"])}),
        ),
        "/st/rs/strsim" => http::respond_json(stream, 200, "", &entry),
        _ => {
            http::respond(stream, 200, "", "");
            let _ = stream.write_all(&archive);
        }
    });
    (url, version)
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn a_change_that_adds_a_real_dependency_finishes_with_one_grant() {
    for planned in [true, false] {
        let manifest = "[package]\nname = \"calc\"\nedition = \"2024\"\n";
        let mut world = World::with(&[
            ("Cargo.toml", manifest),
            (".gitignore", "/target\n"),
            (
                "src/lib.rs",
                "pub fn apart(_a: &str, _b: &str) -> usize { 0 }\n",
            ),
        ]);
        world.require_sandbox();
        world.add_rust();
        let (url, version) = registry();
        world.write("../home/.cargo/config.toml", &format!("[net]\nretry = 0\n[source.crates-io]\nreplace-with = \"local\"\n[source.local]\nregistry = \"sparse+{url}/\"\n"));

        let proof = prove("src/lib.rs", "counts");
        let work = vec![
            edit(
                "src/lib.rs",
                "}\n",
                "}\n\n#[test]\nfn counts() {\n    assert_eq!(apart(\"a\", \"b\"), 1);\n}\n",
            ),
            proof.clone(),
            write(
                "Cargo.toml",
                &format!("{manifest}\n[dependencies]\nstrsim = \"{version}\"\n"),
            ),
            edit("src/lib.rs", "{ 0 }", "{ strsim::levenshtein(_a, _b) }"),
            proof,
        ];

        let mut editor = world.editor();
        prepare(
            &world,
            &mut editor,
            json!({
                "files": ["Cargo.toml", "src/"],
                "test_command": "cargo test",
                "grants": if planned { vec!["network"] } else { vec![] },
            }),
            work,
        );
        assert_eq!(
            said(&editor.state(), DiagnosticCode::Gate)[0].contains("Grant: network"),
            planned
        );

        let mut run = editor.take(ActionKind::Confirm);
        if !planned {
            assert_says(&run, DiagnosticCode::Gate, "(network): cargo test");
            assert!(!editor.titles(SESSION, "## Ticket")[0].starts_with("Allow"));
            run = editor.choose(SESSION, "## Ticket", "Allow and retry");
        }
        assert_says(&run, DiagnosticCode::Gate, "Clean");
        assert!(
            !world.home.join(".cargo/registry").exists(),
            "the user's own cache is not written"
        );
    }
}

struct Postgres {
    server: std::process::Child,
    port: u16,
    _folder: tempfile::TempDir,
}

impl Postgres {
    fn start(world: &World) -> Self {
        let folder = tempfile::tempdir().unwrap();
        // PostgreSQL refuses to run as root, so it gets a user namespace in which it is somebody else.
        let command = |program: &str| {
            let mut command = world.command("bwrap");
            command
                .args([
                    "--unshare-user",
                    "--uid",
                    "1",
                    "--die-with-parent",
                    "--unshare-pid",
                    "--dev-bind",
                    "/",
                    "/",
                    program,
                    "-D",
                ])
                .arg(folder.path());
            command
        };

        let made =
            World::finish(command("initdb").args(["--no-sync", "-A", "trust", "-U", "shop"]));
        assert_eq!(made.code, 0, "{made:?}");

        let port = std::net::TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let server = command("postgres")
            .args(["-h", "127.0.0.1", "-k", "", "-p", &port.to_string()])
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap();

        until("PostgreSQL", || {
            let mut ask = world.command("pg_isready");
            ask.args(["-h", "127.0.0.1", "-U", "shop", "-p", &port.to_string()]);
            World::finish(&mut ask).code == 0
        });
        Self {
            server,
            port,
            _folder: folder,
        }
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn tests_that_need_a_real_postgresql_finish_with_one_grant_that_opens_no_other_port() {
    let world = World::with(&[("query.sql", "select 1;\n")]);
    world.require_sandbox();
    world.require_program("postgres");
    let postgres = Postgres::start(&world);

    let test = format!(
        "import subprocess\n\n\ndef test_answer():\n    assert subprocess.check_output('psql -h 127.0.0.1 -p {} -U shop -At -f query.sql postgres'.split()) == b'42\\n'\n",
        postgres.port
    );
    let other = format!(
        "python3 -c \"import socket; print('other port:', socket.socket().connect_ex(('127.0.0.1', {})))\" > seen.lock",
        world.model.url.rsplit(':').next().unwrap()
    );
    let proof = prove("test_query.py", "test_answer");

    let mut editor = Editor::relayed(&world);
    prepare(
        &world,
        &mut editor,
        json!({"files": ["query.sql"], "test_command": "pytest"}),
        vec![
            write("test_query.py", &test),
            proof.clone(),
            write("query.sql", "select 6 * 7;\n"),
            proof,
            shell(&other),
        ],
    );

    assert_says(
        &editor.take(ActionKind::Confirm),
        DiagnosticCode::Gate,
        &format!("(port {})", postgres.port),
    );

    assert_has(&world.ok(&["confirm", NAME, "--yes"]), "Clean");
    assert_eq!(world.read("seen.lock"), "other port: 111\n");
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn a_variable_is_granted_by_the_settings_or_on_request_and_a_refusal_lets_the_work_go_on() {
    let mut world = World::new();
    world.require_sandbox();
    for name in ["STANDING", "ASKED", "REFUSED"] {
        world.set(name, "set");
    }
    world.settings(&format!(
        "[grants]\n{:?} = [\"env STANDING\"]",
        world.project.to_str().unwrap()
    ));

    let needing = |name: &str| {
        call(
            "shell",
            json!({
                "command": "echo $STANDING,$ASKED,$REFUSED >> seen",
                "needs": [format!("env {name}")],
            }),
        )
    };
    let mut editor = world.editor();
    prepare(
        &world,
        &mut editor,
        json!({"behaviors": [], "files": ["seen"]}),
        vec![needing("STANDING"), needing("REFUSED"), needing("ASKED")],
    );

    assert_says(
        &editor.take(ActionKind::Confirm),
        DiagnosticCode::Gate,
        "(env REFUSED)",
    );

    assert_says(
        &editor.take(ActionKind::Deny),
        DiagnosticCode::Gate,
        "(env ASKED)",
    );

    assert_says(
        &editor.take(ActionKind::Allow),
        DiagnosticCode::Gate,
        "Clean",
    );
    assert_eq!(world.read("seen"), "set,,\nset,set,\n");
}

#[test]
fn with_no_sandbox_the_gates_commands_run_and_any_other_is_a_question() {
    let mut world = World::new();
    world.only_programs(&["git", "python3", "touch"]);
    world.set("OPENAI_API_KEY", "dummy-key-0123456789");

    let mut editor = world.editor();
    assert_says(
        &editor.reach("plan-pending"),
        DiagnosticCode::Gate,
        "no working sandbox",
    );

    assert_says(
        &editor.take(ActionKind::Confirm),
        DiagnosticCode::Gate,
        "Clean",
    );

    let commands = [
        "python3 -m unittest",
        "touch -m one",
        "touch -m two",
        "touch -m three; echo \"[$OPENAI_API_KEY]\" > four",
    ];
    world
        .model
        .queue("implementer", [calls(commands.map(shell))]);

    assert_says(
        &editor.take_with(ActionKind::Revise, "", "More."),
        DiagnosticCode::Gate,
        "with all your rights: touch -m one",
    );
    assert!(!world.path(&world.in_session("one")).exists());

    assert_says(
        &editor.choose(SESSION, "## Ticket", "Allow and retry: every `touch -m …`"),
        DiagnosticCode::Gate,
        "touch -m three; echo",
    );
    assert_eq!(
        ["two", "three"].map(|file| world.path(&world.in_session(file)).exists()),
        [true, false]
    );

    editor.choose(SESSION, "## Ticket", "Allow and retry: this command");
    assert_eq!(world.read("four"), "[]\n");
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn a_command_is_bounded_in_time_and_output_and_leaves_no_process() {
    let world = World::new();
    world.require_sandbox();
    let mut editor = world.editor();
    editor.reach("plan-pending");
    world.replace(PLAN, "`python3 -m unittest`", "`true`");
    world.settings("[limits]\ncommand_seconds = 3");

    let told = attempt(
        &world,
        &mut editor,
        vec![shell("yes"), shell("sleep 1000 & echo left")],
    );
    assert!(told[0].len() < 30_000);
    assert!(told[0].ends_with("[Stopped after 3 seconds: limits.command_seconds.]"));
    assert_eq!(told[1], "Exit status 0.\nleft\n");
}
