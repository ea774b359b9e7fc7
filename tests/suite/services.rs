//! The hosted services, against stand-ins that refuse what they refuse.

use crate::support::model::{Asked, SIGNED, THOUGHT, Wire};
use crate::support::project::{done, shell, write};
use crate::support::*;
use socratic::config::{Caller, Env, models};

const KEY: &str = "dummy-key-0123456789";

/// A built-in provider with one of its models.
#[derive(Clone, Copy, Debug)]
struct Service {
    provider: &'static str,
    /// Empty if its key does not come from the environment.
    key_variable: &'static str,
    /// Where it is served here.
    path: &'static str,
    model: &'static str,
    /// What of the model's reasoning has to be sent back.
    reasoning: &'static str,
}

const SERVICES: [Service; 11] = [
    Service {
        provider: "anthropic",
        key_variable: "ANTHROPIC_API_KEY",
        path: "",
        model: "claude-thinker",
        reasoning: THOUGHT,
    },
    Service {
        provider: "bedrock",
        key_variable: "AWS_BEARER_TOKEN_BEDROCK",
        path: "/anthropic",
        model: "anthropic.claude-thinker",
        reasoning: THOUGHT,
    },
    Service {
        provider: "vertex",
        key_variable: "",
        path: "/v1/projects/p/locations/global",
        model: "claude-thinker@20270101",
        reasoning: THOUGHT,
    },
    Service {
        provider: "vertex",
        key_variable: "",
        path: "/v1/projects/p/locations/global",
        model: "gemini-thinker",
        reasoning: SIGNED,
    },
    Service {
        provider: "openai",
        key_variable: "OPENAI_API_KEY",
        path: "",
        model: "gpt-thinker",
        reasoning: SIGNED,
    },
    Service {
        provider: "azure",
        key_variable: "AZURE_OPENAI_API_KEY",
        path: "",
        model: "thinker",
        reasoning: SIGNED,
    },
    Service {
        provider: "gemini",
        key_variable: "GEMINI_API_KEY",
        path: "",
        model: "gemini-thinker",
        reasoning: SIGNED,
    },
    Service {
        provider: "deepseek",
        key_variable: "DEEPSEEK_API_KEY",
        path: "",
        model: "deepseek-thinker",
        reasoning: THOUGHT,
    },
    Service {
        provider: "openrouter",
        key_variable: "OPENROUTER_API_KEY",
        path: "/openrouter/v1",
        model: "anthropic/claude-thinker",
        reasoning: THOUGHT,
    },
    Service {
        provider: "groq",
        key_variable: "GROQ_API_KEY",
        path: "/groq/v1",
        model: "openai/gpt-oss-thinker",
        reasoning: THOUGHT,
    },
    Service {
        provider: "ollama",
        key_variable: "",
        path: "",
        model: "thinker",
        reasoning: THOUGHT,
    },
];

fn world_on(service: Service, more: &str) -> World {
    let Service {
        provider,
        key_variable,
        path,
        model,
        ..
    } = service;

    let mut world = World::new();
    if !key_variable.is_empty() {
        world.set(key_variable, KEY);
    }
    world.write_program("../bin/gcloud", &format!("#!/bin/sh\necho {KEY}\n"));
    world.prepend_path(world.home.with_file_name("bin").to_str().unwrap());

    let url = &world.model.url;
    world.raw_settings(&format!(
        "[models]\ndefault = \"{provider}/{model}\"\n[providers.{provider}]\nbase_url = \"{url}{path}\"\n{more}"
    ));
    world
}

fn service(provider: &str) -> Service {
    SERVICES
        .into_iter()
        .find(|service| service.provider == provider)
        .unwrap()
}

fn in_parallel<T: Send>(cases: impl IntoIterator<Item = T>, check: impl Fn(T) + Sync) {
    std::thread::scope(|threads| {
        for case in cases {
            threads.spawn(|| check(case));
        }
    });
}

fn read(page: usize) -> model::Call {
    call(
        "read",
        json!({"path": "long.txt", "offset": page * 100, "limit": 30}),
    )
}

fn add_long_file(world: &World) {
    world.write(
        "long.txt",
        &"a line of some length, as lines go\n".repeat(5000),
    );
    world.commit();
}

#[test]
fn a_long_conversation_with_thinking_trims_circling_and_a_restart_is_never_refused() {
    let through_chat = Service {
        provider: "gemini",
        key_variable: "GEMINI_API_KEY",
        path: "/v1beta/openai",
        model: "gemini-thinker",
        reasoning: SIGNED,
    };
    let cases = SERVICES
        .map(|service| (service, ""))
        .into_iter()
        .chain([(through_chat, "api = \"openai\"")]);

    in_parallel(cases, |(service, api)| {
        let mut world = world_on(
            service,
            &format!("{api}\ncontext_tokens = 8000\n[limits]\nretries = 0"),
        );
        add_long_file(&world);

        let reading =
            |page| Reply::Saying("Reading on.".to_owned(), vec![read(page), read(page + 20)]);
        let interruption = [
            Reply::Text("Hm.".to_owned()),
            Reply::Status(503, None, "Busy".to_owned()),
        ];
        let replies = (1..7)
            .chain([7; 3])
            .map(reading)
            .chain(interruption)
            .chain((8..14).map(reading));
        world.model.queue("codebase_context", replies);

        let mut editor = world.editor();
        editor.start();
        assert_says(
            &editor.take_with(ActionKind::Answer, "", "All."),
            DiagnosticCode::Failed,
            "Busy",
        );

        world.restart();
        let mut editor = world.editor();
        let again = if editor.idle().actions(ActionKind::Retry).count() > 0 {
            ActionKind::Retry
        } else {
            ActionKind::Resume
        };
        assert_eq!(editor.take(again).status, "grilling-pending", "{service:?}");

        let asked = world.model.asked("codebase_context");
        assert_eq!(world.model.refusals(), [""; 0], "{service:?}");
        assert_has(&asked.last().unwrap().words, "Left out to fit");
        let has_reasoning = |asked: &Asked| asked.words.contains(service.reasoning);
        assert!(has_reasoning(&asked[1]), "{service:?}");
        assert!(asked[12..].iter().any(has_reasoning), "{service:?}");
    });
}

#[test]
fn the_stand_ins_refuse_a_changed_history_an_unknown_field_and_missing_reasoning() {
    type Spoil = fn(&mut Value);
    let cases: [(&str, Spoil); 8] = [
        ("anthropic", |body| {
            body["messages"][0]["content"][0]["text"] = "Other.".into()
        }),
        ("anthropic", |body| {
            body["tools"].as_array_mut().unwrap().pop();
        }),
        ("anthropic", |body| {
            body["messages"][1]["content"]
                .as_array_mut()
                .unwrap()
                .swap(1, 2)
        }),
        ("anthropic", |body| body["reasoning_effort"] = "low".into()),
        ("openai", |body| {
            body["reasoning"] = json!({"summary": "auto"})
        }),
        ("openai", |body| {
            body["tools"][0].as_object_mut().unwrap().remove("strict");
        }),
        ("deepseek", |body| {
            body["messages"][2]
                .as_object_mut()
                .unwrap()
                .remove("reasoning_content");
        }),
        ("gemini", |body| {
            body["contents"][1]["parts"][0]["thoughtSignature"] = "".into()
        }),
    ];

    in_parallel(cases, |(provider, spoil)| {
        let world = world_on(service(provider), "");
        world.editor().reach("grilling-pending");
        let mut request = world.model.last("codebase_context").http;
        let wire = Wire::of(&request.path).unwrap();

        assert_eq!(strict::check(wire, &request), Ok(()));
        spoil(&mut request.body);
        assert!(
            strict::check(wire, &request).is_err(),
            "{provider}: {}",
            request.body
        );
    });
}

#[test]
fn each_service_gets_its_path_its_kind_of_key_and_the_effort_in_its_own_words() {
    let bearer = format!("Bearer {KEY}");
    let vertex = "/v1/projects/p/locations/global/publishers";
    let claude = "/output_config/effort";
    let level = "/generationConfig/thinkingConfig/thinkingLevel";
    // For each of `SERVICES`: the path, the key's header, where the effort stands, and its words.
    let expected = [
        (
            "/v1/messages".to_owned(),
            "x-api-key",
            claude,
            ["low", "max"],
        ),
        (
            "/anthropic/v1/messages".to_owned(),
            "authorization",
            claude,
            ["low", "max"],
        ),
        (
            format!("{vertex}/anthropic/models/claude-thinker@20270101:streamRawPredict"),
            "authorization",
            claude,
            ["low", "max"],
        ),
        (
            format!("{vertex}/google/models/gemini-thinker:streamGenerateContent?alt=sse"),
            "authorization",
            level,
            ["LOW", "HIGH"],
        ),
        (
            "/v1/responses".to_owned(),
            "authorization",
            "/reasoning/effort",
            ["low", "max"],
        ),
        (
            "/openai/v1/responses".to_owned(),
            "api-key",
            "/reasoning/effort",
            ["low", "max"],
        ),
        (
            "/v1beta/models/gemini-thinker:streamGenerateContent?alt=sse".to_owned(),
            "x-goog-api-key",
            level,
            ["LOW", "HIGH"],
        ),
        (
            "/v1/chat/completions".to_owned(),
            "authorization",
            "/reasoning_effort",
            ["low", "max"],
        ),
        (
            "/openrouter/v1/chat/completions".to_owned(),
            "authorization",
            "/reasoning_effort",
            ["low", "max"],
        ),
        (
            "/groq/v1/chat/completions".to_owned(),
            "authorization",
            "/reasoning_effort",
            ["low", "high"],
        ),
        ("/api/chat".to_owned(), "", "/think", ["low", "high"]),
    ];

    in_parallel(
        SERVICES.into_iter().zip(expected),
        |(service, (path, header, effort, levels))| {
            let world = world_on(
                service,
                "[effort]\nstandard = \"low\"\n\"socratic.codebase_context\" = \"max\"",
            );
            world.editor().reach("grilling-pending");

            let request = |role| world.model.last(role).http;
            assert_eq!(request("task_context").path, path);
            let key = request("task_context")
                .headers
                .into_iter()
                .find(|(_, value)| value == KEY || *value == bearer);
            assert_eq!(
                key.map_or(String::new(), |(name, _)| name),
                header,
                "{service:?}"
            );

            let sent = ["task_context", "codebase_context", "task_evaluator"]
                .map(|role| request(role).body.pointer(effort).cloned());
            assert_eq!(
                sent,
                [Some(levels[0].into()), Some(levels[1].into()), None],
                "{service:?}"
            );
        },
    );
}

#[test]
fn a_models_name_a_query_and_headers_arrive_as_they_were_typed() {
    for name in [
        "mistral-medium",
        "gpt-5.1-codex-max",
        "qwen3:8b-high",
        "org::model-low",
    ] {
        let mut world = World::new();
        world.set("TEAM_TOKEN", KEY);
        let url = format!(
            "{}/openai/deployments/d/chat/completions?api-version=2026-10-21",
            world.model.url
        );
        let headers = r#"headers = { "X-Team" = "shop", Authorization = "Token ${TEAM_TOKEN}" }"#;
        world.raw_settings(&format!(
            "[models]\ndefault = \"it/{name}\"\n[providers.it]\napi = \"openai\"\nbase_url = \"{url}\"\n{headers}"
        ));

        world.model.queue(
            "task_context",
            [Reply::Status(401, None, format!("{KEY} is wrong"))],
        );
        assert_says(
            &world.editor().start(),
            DiagnosticCode::Failed,
            "[key] is wrong",
        );

        let request = world.model.last("task_context").http;
        assert_eq!(request.body["model"], name);
        assert_eq!(
            request.path,
            "/openai/deployments/d/chat/completions?api-version=2026-10-21"
        );
        assert_eq!(&request.headers["x-team"], "shop");
        assert_eq!(request.headers["authorization"], format!("Token {KEY}"));
        assert_lacks(&request.text, "prompt_cache");
    }
}

#[test]
fn a_gateways_token_is_enough_and_a_key_command_is_run_again_when_its_key_expires() {
    let mut world = World::new();
    world.set("ANTHROPIC_AUTH_TOKEN", KEY);
    world.set("ANTHROPIC_BASE_URL", &world.model.url.clone());
    world.raw_settings("");

    world.editor().start();
    let headers = world.model.last("task_context").http.headers;
    assert_eq!(headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(headers.get("x-api-key"), None);

    let world = world_on(
        service("vertex"),
        "api_key_command = \"echo >>calls; wc -l <calls\"",
    );
    world.model.queue(
        "task_context",
        [Reply::Status(401, None, "Expired".to_owned())],
    );

    assert_eq!(
        said(&world.editor().start(), DiagnosticCode::Question).len(),
        1
    );
    assert_eq!(
        world.model.last("task_context").http.headers["authorization"],
        "Bearer 2"
    );
}

#[test]
fn addresses_come_from_the_usual_variables_and_a_public_server_counts_as_hosted() {
    let world = World::new();
    world.raw_settings(
        "[providers.mine]\napi = \"openai\"\nbase_url = \"https://openrouter.ai/api/v1\"\n\
         [providers.work]\napi = \"openai\"\nbase_url = \"https://llm.example.com\"\n\
         [providers.groq]\napi = \"openai\"\nbase_url = \"192.168.1.5:8000\"",
    );

    let variables = [
        ("AWS_REGION", "eu-west-1"),
        ("GOOGLE_CLOUD_PROJECT", "p"),
        ("CLOUD_ML_REGION", "us-east5"),
    ];
    let env = Env(variables
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .into());
    let caller = Caller::load(env, &world.settings_path()).unwrap();

    let cases = [
        (
            "deepseek/m",
            "https://api.deepseek.com/v1",
            true,
            Some("DEEPSEEK_API_KEY"),
        ),
        (
            "mine/m",
            "https://openrouter.ai/api/v1",
            true,
            Some("OPENROUTER_API_KEY"),
        ),
        ("work/m", "https://llm.example.com/v1", true, None),
        ("groq/m", "http://192.168.1.5:8000/v1", false, None),
        (
            "bedrock/m",
            "https://bedrock-mantle.eu-west-1.api.aws/anthropic/v1",
            true,
            Some("AWS_BEARER_TOKEN_BEDROCK"),
        ),
        (
            "vertex/claude",
            "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5",
            true,
            None,
        ),
    ];
    for (id, address, hosted, key) in cases {
        let model = models::named(&caller, id).unwrap();
        assert_eq!(model.address.unwrap().to_string(), address);
        assert_eq!(model.hosted, hosted);
        assert_eq!(model.provider.api_key_env.as_deref(), key);
    }

    assert_has(
        &models::named(&caller, "azure/m").unwrap_err().to_string(),
        "needs AZURE_OPENAI_ENDPOINT",
    );
}

#[test]
fn an_error_is_known_by_its_code_in_a_response_or_in_a_stream() {
    let retry_info =
        json!({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "3600s"});
    let daily =
        json!({"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]});
    let exhausted = |details: Value| {
        json!({
            "error": {
                "code": 429,
                "status": "RESOURCE_EXHAUSTED",
                "message": "Check your plan and billing details.",
                "details": details,
            },
        })
    };
    let anthropic = |kind: &str, message: &str| {
        json!({
            "type": "error",
            "error": {"type": kind, "message": message},
        })
    };
    let coded = |code: Value| json!({"error": {"code": code, "message": "No."}});
    let failed = |code: &str| json!({"type": "response.failed", "response": coded(code.into())});
    let quota = Some("no quota left");
    let too_long = Some("does not fit the model's context window");
    let passes = None;

    let cases = [
        (
            "gemini",
            429,
            exhausted(json!([retry_info])),
            Some("a wait of 3600 seconds"),
        ),
        ("gemini", 429, exhausted(json!([daily, retry_info])), quota),
        (
            "gemini",
            200,
            json!({"error": {"code": 503, "message": "Overloaded", "status": "UNAVAILABLE"}}),
            passes,
        ),
        (
            "anthropic",
            200,
            anthropic("overloaded_error", "Overloaded"),
            passes,
        ),
        (
            "anthropic",
            200,
            anthropic("authentication_error", "No."),
            Some("did not accept the key"),
        ),
        (
            "anthropic",
            400,
            anthropic("invalid_request_error", "Your credit balance is too low."),
            quota,
        ),
        ("openai", 429, coded("insufficient_quota".into()), quota),
        (
            "openai",
            400,
            coded("context_length_exceeded".into()),
            too_long,
        ),
        ("openai", 200, failed("context_length_exceeded"), too_long),
        ("openai", 200, failed("server_error"), passes),
        (
            "openai",
            200,
            json!({
                "type": "error",
                "code": "rate_limit_exceeded",
                "message": "Please try again in 7m12.5s.",
            }),
            Some("432 seconds"),
        ),
        ("openrouter", 200, coded(402.into()), quota),
        ("deepseek", 402, coded(Value::Null), quota),
        ("groq", 400, coded("tool_use_failed".into()), passes),
        ("groq", 413, coded("rate_limit_exceeded".into()), too_long),
    ];

    in_parallel(cases, |(provider, status, body, failure)| {
        let world = world_on(service(provider), "");
        world
            .model
            .queue("task_context", [Reply::Error(status, body.clone())]);
        let run = world.editor().start();

        assert_eq!(
            world.model.all().len(),
            if failure.is_some() { 1 } else { 2 },
            "{body}"
        );
        match failure {
            Some(failure) => assert_says(&run, DiagnosticCode::Failed, failure),
            None => assert_eq!(said(&run, DiagnosticCode::Question).len(), 1, "{body}"),
        }
    });
}

#[test]
fn after_a_refusal_that_the_history_causes_a_retry_sends_something_else() {
    for (poison, fails) in [
        (THOUGHT, false),
        ("a line of some", true),
        ("long.txt\"", true),
    ] {
        let world = world_on(service("anthropic"), "");
        add_long_file(&world);

        world.model.queue("codebase_context", [calls([read(1)])]);
        let is_first_exchange =
            |asked: &Asked| asked.turn == 1 && asked.http.text.contains("long.txt\"");
        world.model.rule(move |asked| {
            (is_first_exchange(asked) && asked.http.text.contains(poison))
                .then(|| Reply::Status(400, None, "No.".to_owned()))
        });

        let mut editor = world.editor();
        editor.start();
        let mut run = editor.take_with(ActionKind::Answer, "", "All.");
        assert_eq!(
            !said(&run, DiagnosticCode::Failed).is_empty(),
            fails,
            "{poison}"
        );

        for _ in 0..2 {
            if !said(&run, DiagnosticCode::Failed).is_empty() {
                run = editor.take(ActionKind::Retry);
            }
        }
        assert_eq!(
            run.status, "grilling-pending",
            "{poison}: {:#?}",
            run.pending
        );
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a sandbox")]
fn a_huge_command_or_write_and_a_nul_do_not_stop_the_implementer() {
    let world = World::new();
    world.require_sandbox();

    let work = vec![
        shell(&format!("echo {}", "x".repeat(144_000))),
        shell("echo \0"),
        write("a\0b", ""),
        write("big.txt", &"line\n".repeat(42_000)),
    ];
    let run = project::build(
        &world,
        &mut world.editor(),
        &project::as_a_test("true"),
        work,
    );

    assert_eq!(run.status, "done-pending-close", "{:#?}", run.pending);
    assert_eq!(world.read("big.txt").len(), 210_000);
    let told = world.told();
    let [huge_command, nul_command, nul_path, ..] = &told[..] else {
        panic!("{told:?}");
    };
    assert_has(huge_command, "at most 100000 bytes, and no NUL");
    assert_has(nul_command, "at most 100000 bytes, and no NUL");
    assert!(nul_path.starts_with("Error"), "{told:?}");
}

#[test]
fn a_conversation_goes_on_with_another_model_and_none_of_the_first_ones_reasoning() {
    let mut world = world_on(service("gemini"), "[limits]\nretries = 0");
    world.set("ANTHROPIC_API_KEY", KEY);
    let mut editor = world.editor();
    project::prepare(
        &world,
        &mut editor,
        json!({"behaviors": [], "test_command": project::as_a_test("true")}),
        Vec::new(),
    );

    let reads = || {
        calls([
            call("read", json!({"path": "shipping.py"})),
            call("glob", json!({"pattern": "*"})),
        ])
    };
    world.model.rule(move |asked| {
        Some(match (asked.turn, Wire::of(&asked.http.path)?) {
            (0 | 1, _) => reads(),
            (_, Wire::Gemini) => Reply::Status(503, None, "Busy".to_owned()),
            _ => calls([project::fix(), done()]),
        })
    });

    assert_says(
        &editor.take(ActionKind::Confirm),
        DiagnosticCode::Failed,
        "Busy",
    );

    world.replace(
        world.settings_path().to_str().unwrap(),
        "gemini/gemini",
        "anthropic/claude",
    );
    world.replace(
        world.settings_path().to_str().unwrap(),
        "providers.gemini",
        "providers.anthropic",
    );
    let run = editor.take(ActionKind::Retry);
    assert_eq!(run.status, "done-pending-close", "{:#?}", run.pending);
    assert_lacks(&world.model.last("implementer").http.text, SIGNED);
    assert_eq!(world.model.refusals(), [""; 0]);
}

#[test]
fn doctor_live_plays_a_tool_call_on_each_model_and_gives_its_cost_or_its_refusal() {
    let mut world = World::new();
    world.set("ANTHROPIC_API_KEY", KEY);
    world.set("ANTHROPIC_BASE_URL", &world.model.url.clone());
    world.raw_settings("");

    world.model.rule(|asked| {
        let word = asked
            .words
            .split_once("1\t")
            .map(|(_, rest)| rest[..8].to_owned());
        Some(match word {
            _ if asked.http.body["model"] == "claude-haiku-5-5" => {
                Reply::Status(403, None, "Not in your region".to_owned())
            }
            None => calls([call("read", json!({"path": asked.input("file")}))]),
            Some(word) => submit("check", json!({"word": word})),
        })
    });

    world.cli(&["doctor"]);
    assert!(
        world.model.all().is_empty(),
        "without --live it spends nothing"
    );
    let finished = world.cli(&["doctor", "--live"]);
    let shown = socratic::text::one_line(&finished.out);
    assert_eq!((finished.code, world.model.all().len()), (1, 5), "{shown}");

    // Two requests of 40 fresh, 40 cached and 20 written tokens in, and 10 out: (40×4 + 40×0.2 + 20×5 + 10×20) × 2.
    assert_has(
        &shown,
        "claude-opus-5-6 called a tool and handed in a result: 220 tokens (80 cached), $0.0009",
    );
    assert_has(
        &shown,
        "claude-haiku-5-5: anthropic did not accept the key (HTTP 403: Not in your region)",
    );
}

#[test]
fn a_write_to_the_cache_and_a_very_long_request_cost_more() {
    let world = World::new();
    world.raw_settings("[prices.\"openai/own\"]\ninput = 2\noutput = 0\ncache_write = 3");
    let caller = Caller::load(Env::default(), &world.settings_path()).unwrap();

    let cost = |id: &str, input: u64, cache_written: u64| {
        let usage = socratic::flow::Usage {
            input,
            cache_written,
            ..Default::default()
        };
        let price = models::named(&caller, id).unwrap().price.unwrap();
        (price.of(&usage) * 1e4).round() / 1e4
    };

    assert_eq!(
        [0, 100_000].map(|written| cost("anthropic/claude-opus-5-6", 100_000, written)),
        [0.4, 0.5]
    );
    assert_eq!(
        [100_000, 200_000].map(|input| cost("anthropic/claude-haiku-5-5", input, 0)),
        [0.01, 0.1]
    );
    assert_eq!(cost("openai/own", 1_000_000, 500_000), 2.5);
}

#[test]
fn closed_choices_are_enums_in_the_schemas() {
    let world = World::with(&[("plan.md", &cast::staged_plan(&["nothing"]))]);
    let mut editor = world.editor();
    editor.begin(json!({"workflow": "dialogue", "ticket": "talk", "documents": ["plan.md"]}));
    editor.idle();
    editor.begin(json!({"workflow": "dialectic", "ticket": "Greetings", "audit": true}));
    editor.idle();

    let first_choice = |role: &str, field: &str| {
        let tools = world.model.last(role).http.body["tools"].clone();
        let place = format!(
            "/function/parameters/properties/{}/enum/0",
            field.replace('.', "/items/properties/")
        );
        let submit_tool = tools.as_array().unwrap().last().unwrap();
        submit_tool.pointer(&place).cloned().unwrap_or_default()
    };

    let fields = [
        ("lead", "checks.check", "Right problem"),
        ("lead", "checks.verdict", "PASS"),
        ("critic", "points.rating", "Critical"),
        ("defender", "responses.verdict", "CONCEDE"),
        ("referee", "rulings.verdict", "MUST FIX"),
        ("auditor", "verdict", "YES"),
    ];
    for (role, field, word) in &fields {
        assert_eq!(first_choice(role, field), *word, "{role}");
    }
}
