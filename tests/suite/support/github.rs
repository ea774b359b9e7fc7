//! A loopback GitHub. Each request and reply is checked against GitHub's published description of its API.

use super::http::{self, Request, respond_json};
use super::merged;
use super::world::{REPOSITORY, World};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::net::TcpStream;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

pub const TOKEN: &str = "dummy-github-token";
/// Far fewer than are asked for, so that every list has pages.
const PAGE: usize = 2;
/// An issue's id is its number plus this, so that a request that confuses the two fails.
const ID_OFFSET: usize = 1000;

static DESCRIPTION: LazyLock<Value> = LazyLock::new(|| {
    let file = format!(
        "{REPOSITORY}/tests/agents/node_modules/@octokit/openapi/generated/api.github.com.json"
    );
    serde_json::from_slice(&std::fs::read(file).expect("tests/install fetches the description"))
        .unwrap()
});

fn resolved(value: &Value) -> &Value {
    value["$ref"].as_str().map_or(value, |target| {
        resolved(DESCRIPTION.pointer(&target[1..]).unwrap())
    })
}

/// OpenAPI 3.0 as JSON Schema: references inlined, and `nullable` spelt out.
fn as_schema(value: &Value) -> Value {
    match resolved(value) {
        Value::Array(items) => items.iter().map(as_schema).collect(),
        Value::Object(fields) => {
            let schema: Value = fields
                .iter()
                .map(|(name, field)| (name.clone(), as_schema(field)))
                .collect();
            if schema["nullable"] == true {
                json!({"anyOf": [{"type": "null"}, schema]})
            } else {
                schema
            }
        }
        other => other.clone(),
    }
}

fn conforms(schema: &Value, value: &Value) -> Result<(), String> {
    super::schema::conforms(&schema.to_string(), || as_schema(schema), value)
}

/// Holds a request and its reply against the description. `path` starts at `repos`.
fn check(
    request: &Request,
    path: &[&str],
    query: &BTreeMap<String, String>,
    (status, reply): &(u16, Value),
) -> Result<(), String> {
    let mut template = "/repos/{owner}/{repo}".to_owned();
    for part in below_repository(path) {
        let is_number = part.parse::<u64>().is_ok();
        template += "/";
        template += if is_number { "{issue_number}" } else { part };
    }
    let operation = &DESCRIPTION["paths"][template][request.method.to_lowercase()];

    let parameters = operation["parameters"]
        .as_array()
        .ok_or("no such operation")?;
    for (name, value) in query {
        let parameter = parameters
            .iter()
            .map(resolved)
            .find(|parameter| parameter["name"] == *name)
            .ok_or(name)?;
        conforms(
            &parameter["schema"],
            &value.parse::<u64>().map_or(json!(value), Value::from),
        )?;
    }

    if request.method == "POST" {
        conforms(
            &operation["requestBody"]["content"]["application/json"]["schema"],
            &request.body,
        )?;
    }

    let response = operation["responses"]
        .get(status.to_string())
        .ok_or("no such status")?;
    conforms(
        &resolved(response)["content"]["application/json"]["schema"],
        reply,
    )
}

fn below_repository<'p>(path: &'p [&'p str]) -> &'p [&'p str] {
    match path {
        ["repos", _owner, _name, rest @ ..] => rest,
        _ => panic!("{path:?} is not in a repository"),
    }
}

/// The least value that a schema allows.
fn least(schema: &Value) -> Value {
    let schema = resolved(schema);
    match schema["type"].as_str() {
        _ if schema["nullable"] == true => Value::Null,
        _ if schema["enum"].is_array() => schema["enum"][0].clone(),
        Some("object") => {
            let required = schema["required"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str);
            required
                .map(|name| (name, least(&schema["properties"][name])))
                .collect()
        }
        Some("array") => json!([]),
        Some("integer" | "number") => json!(1),
        Some("boolean") => json!(false),
        _ => json!("x"),
    }
}

/// An object of one of GitHub's schemas, with these fields and whatever else is required.
fn made(schema: &str, fields: Value) -> Value {
    merged(least(&DESCRIPTION["components"]["schemas"][schema]), fields)
}

/// What becomes of a request, decided after it has taken effect, unless it is refused.
pub enum Mishap {
    LostReply,
    Refused(u16, &'static str),
    /// With no header that names a time.
    SecondaryLimit,
}

type Mishaps = Arc<dyn Fn(&Request) -> Option<Mishap> + Send + Sync>;

/// All that the server has stored and seen.
#[derive(Default)]
pub struct Held {
    pub issues: Vec<Value>,
    pub pulls: Vec<Value>,
    /// A list's path, such as `1/sub_issues`, and the numbers in it.
    pub links: BTreeMap<String, Vec<usize>>,
    pub requests: Vec<Request>,
    pub mishaps: Option<Mishaps>,
    faults: Vec<String>,
}

impl Held {
    pub fn file(&mut self, title: &Value, body: &Value) -> Value {
        let number = self.issues.len() + 1;
        let url = format!("https://github.example/acme/shop/issues/{number}");
        let fields = json!({
            "id": ID_OFFSET + number, "number": number, "title": title, "body": body,
            "state": "open", "html_url": url,
            "repository_url": "https://api.github.example/repos/acme/shop",
        });
        self.issues.push(made("issue", fields));
        self.issues[number - 1].clone()
    }

    fn answer(
        &mut self,
        request: &Request,
        path: &[&str],
        head_of: &dyn Fn(&str) -> String,
    ) -> (u16, Value) {
        let body = &request.body;
        match (request.method.as_str(), below_repository(path)) {
            ("GET", []) => {
                let repository = |schema, owner: &str| {
                    let permissions =
                        json!({"admin": false, "pull": true, "push": owner != "stranger"});
                    made(
                        schema,
                        json!({
                            "full_name": format!("{owner}/shop"),
                            "owner": made("simple-user", json!({"login": owner})),
                            "default_branch": "work",
                            "permissions": permissions,
                        }),
                    )
                };

                let mut found = repository("full-repository", path[1]);
                found["has_issues"] = (path[1] != "fork").into();
                if path[1].ends_with("fork") {
                    found["parent"] = repository("repository", "acme");
                }
                (200, found)
            }
            ("GET", ["issues"]) => (200, json!(self.issues)),
            ("POST", ["issues"]) => (201, self.file(&body["title"], &body["body"])),
            ("GET", ["issues", number]) => (
                200,
                self.issues[number.parse::<usize>().unwrap() - 1].clone(),
            ),
            ("GET", ["issues", list @ ..]) => (
                200,
                self.links
                    .get(&list.join("/"))
                    .into_iter()
                    .flatten()
                    .map(|number| self.issues[number - 1].clone())
                    .collect(),
            ),
            ("POST", ["issues", list @ ..]) => {
                let id = body["sub_issue_id"].as_u64().or(body["issue_id"].as_u64());
                let number = id.unwrap() as usize - ID_OFFSET;
                self.links.entry(list.join("/")).or_default().push(number);
                (201, self.issues[number - 1].clone())
            }
            ("GET", ["pulls"]) => (200, json!(self.pulls)),
            _ => {
                let mut pull = made(
                    "pull-request",
                    json!({
                        "number": 90,
                        "html_url": "https://github.example/acme/shop/pull/90",
                        "title": body["title"],
                        "body": body["body"],
                    }),
                );

                pull["head"]["label"] = body["head"].clone();
                let branch = body["head"].as_str().unwrap().rsplit(':').next().unwrap();
                pull["head"]["sha"] = head_of(branch).into();

                self.pulls.push(pull.clone());
                (201, pull)
            }
        }
    }
}

/// Cuts a list down to one page, counted from 1, and returns whether more follow.
fn keep_page(items: &mut Vec<Value>, page: usize) -> bool {
    items.drain(..items.len().min((page - 1) * PAGE));
    let has_more = items.len() > PAGE;
    items.truncate(PAGE);
    has_more
}

fn handle(held: &mut Held, bare: &Path, request: &Request, stream: &mut TcpStream) {
    held.requests.push(request.clone());
    let mishap = held.mishaps.as_ref().and_then(|mishaps| mishaps(request));
    match mishap {
        Some(Mishap::Refused(status, headers)) => {
            return respond_json(stream, status, headers, &json!({"message": "Not now."}));
        }
        Some(Mishap::SecondaryLimit) => {
            let body = json!({"message": "You have exceeded a secondary rate limit."});
            return respond_json(stream, 403, "", &body);
        }
        Some(Mishap::LostReply) | None => {}
    }

    let address = url::Url::parse(&format!("http://127.0.0.1{}", request.path)).unwrap();
    let path = address.path().strip_prefix("/api/v3/").unwrap();
    let path: Vec<&str> = path.split('/').collect();
    let query: BTreeMap<String, String> = address.query_pairs().into_owned().collect();
    let head_of = |branch: &str| {
        let commit = std::fs::read_to_string(bare.join("refs/heads").join(branch));
        commit.unwrap().trim().to_owned()
    };
    let mut reply = held.answer(request, &path, &head_of);

    let mut headers = "";
    if let (Some(items), Some(page)) = (reply.1.as_array_mut(), query.get("page"))
        && keep_page(items, page.parse().unwrap())
    {
        headers = "link: <unused>; rel=\"next\"\r\n";
    }

    if let Err(fault) = check(request, &path, &query, &reply) {
        held.faults
            .push(format!("{} {}: {fault}", request.method, request.path));
    }
    if mishap.is_none() {
        respond_json(stream, reply.0, headers, &reply.1);
    }
}

pub struct Github(Arc<Mutex<Held>>);

impl Github {
    /// Makes `origin` look like GitHub, and keeps what is pushed to it in a bare repository, `../origin.git`.
    pub fn behind(world: &mut World, origin: &str) -> Self {
        let held = Arc::<Mutex<Held>>::default();
        let bare = world.path("../origin.git");
        world.git(&["clone", "--quiet", "--bare", ".", "../origin.git"]);
        world.git(&["remote", "add", "origin", origin]);
        world.git(&[
            "config",
            "--global",
            &format!("url.{}.insteadOf", bare.display()),
            origin,
        ]);

        let shared = Arc::clone(&held);
        let url = http::serve(move |request, stream| {
            handle(&mut shared.lock().unwrap(), &bare, &request, stream);
        });

        world.set("GH_TOKEN", TOKEN);
        world.settings(&format!("[github]\napi_url = \"{url}/api/v3\""));
        Self(held)
    }

    #[track_caller]
    pub fn held(&self) -> MutexGuard<'_, Held> {
        let held = self.0.lock().unwrap();
        assert!(
            held.faults.is_empty(),
            "unlike GitHub's description: {:#?}",
            held.faults
        );
        held
    }
}
