//! The tools with which an evaluator drives an artifact. It sees neither git nor the tests, and each call is recorded.

mod driver;
mod service;

use super::model::Tool;
use crate::flow::{Probe, Probed, Surface};
use crate::job::{Job, commands};
use crate::sandbox::{Profile, Sandbox};
use crate::text;
use anyhow::{Result, bail};
use driver::Driver;
use serde_json::{Value, json};
use service::Service;
use std::path::Path;
use std::sync::Mutex;

/// Fails, with the remedy, unless an artifact of this kind could be driven.
pub fn check(surface: Surface, job: &Job) -> Result<bool> {
    if let Sandbox::None(cause) = Sandbox::probe(&job.caller.env) {
        bail!("The evaluator runs the artifact in a sandbox. {cause}");
    }
    driver::command(surface, &job.caller).map(|_| true)
}

fn profile(job: &Job, probe: &Probe) -> Result<Profile> {
    let mut profile = job.profile(&commands::grants(job, &probe.permit))?;
    job.worktree()?.hide_history(&mut profile);
    let tests = probe
        .hidden
        .iter()
        .map(|file| job.scope.root.join(file))
        .filter(|path| path.is_file() && !path.is_symlink());
    tests.for_each(|path| profile.mask(&path));
    if probe.surface == Surface::Native {
        profile.pass(&job.caller.env, ["DISPLAY", "XAUTHORITY"]);
        job.caller
            .env
            .get("XAUTHORITY")
            .into_iter()
            .chain(["/tmp/.X11-unix"])
            .for_each(|path| profile.show(Path::new(path)));
    }
    Ok(profile)
}

/// The artifact, started and awaited. Dropping this stops it.
pub struct Prober<'p> {
    job: &'p Job,
    probe: &'p Probe,
    profile: Profile,
    /// Or why it did not come up, which is then what every call observes.
    service: Option<Result<Service, String>>,
    driver: Option<Mutex<Driver>>,
    pub tools: Vec<Tool>,
}

impl<'p> Prober<'p> {
    pub fn start(job: &'p Job, probe: &'p Probe) -> Result<Self> {
        let profile = profile(job, probe)?;
        let service = matches!(
            probe.surface,
            Surface::Service | Surface::Web | Surface::Native
        )
        .then(|| Service::start(job, probe, &profile).map_err(|error| format!("{error:#}")));
        let port = service.iter().flatten().map(|service| service.port).next();
        let mut driver = driver::command(probe.surface, &job.caller)?
            .map(|command| Driver::start(job, command, &profile, port))
            .transpose()?;
        let mut tools = match (&mut driver, probe.surface) {
            (Some(driver), _) => {
                driver.tools(job, port.filter(|_| probe.surface == Surface::Web))?
            }
            (_, Surface::Cli) => vec![Tool::new(
                "run",
                "Runs the program, and gives its exit status and output. Files that it writes last.",
                &[("args?", "array", ""), ("stdin?", "string", "")],
            )],
            (_, Surface::Library) => vec![Tool::new(
                "run",
                "Runs a short program that calls the library's public interface, and gives its output.",
                &[("program", "string", "")],
            )],
            _ => vec![Tool::new(
                "http",
                "Sends a request to the running service.",
                &[
                    ("path", "string", "Such as /items?id=1"),
                    ("method?", "string", ""),
                    ("headers?", "array", "Each as Name: value"),
                    ("body?", "string", ""),
                ],
            )],
        };
        for tool in &mut tools {
            tool.schema["properties"]["criterion"] = json!({"type": "string", "description": "The id of the criterion that this call is for"});
            tool.schema["required"] = tool.schema["required"]
                .as_array()
                .into_iter()
                .flatten()
                .cloned()
                .chain([json!("criterion")])
                .collect();
        }
        Ok(Self {
            job,
            probe,
            profile,
            service,
            driver: driver.map(Mutex::new),
            tools,
        })
    }

    fn run(&self, arguments: &Value) -> Result<String> {
        let input = tempfile::NamedTempFile::new()?;
        std::fs::write(
            &input,
            arguments["program"]
                .as_str()
                .or(arguments["stdin"].as_str())
                .unwrap_or(""),
        )?;
        let mut profile = self.profile.clone();
        profile.show(input.path());
        let words = shell_words::join(
            arguments["args"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str),
        );
        let line = format!(
            "{{ {} {words}\n}} < {}",
            self.probe.entry,
            shell_words::quote(&input.path().to_string_lossy())
        );
        let finished = commands::confined(
            self.job,
            &Sandbox::probe(&self.job.caller.env),
            &profile,
            self.job.caller.env.shell(&line),
        )?;
        Ok(finished.describe())
    }

    pub fn call(&self, tool: &str, mut arguments: Value) -> Result<String> {
        let subject = arguments
            .as_object_mut()
            .and_then(|fields| fields.remove("criterion"))
            .and_then(|id| Some(id.as_str()?.to_owned()))
            .unwrap_or_default();
        if !self.probe.subjects.contains(&subject) {
            return Ok(format!(
                "Error: `criterion` must be one of {}.",
                self.probe.subjects.join(", ")
            ));
        }
        let action = text::headline(&format!("{tool} {arguments}"), 400);
        self.job.log(format!("{subject}: {action}"));
        let outcome = match (&self.service, &self.driver) {
            (Some(Err(cause)), _) => cause.clone(),
            (_, Some(driver)) => driver
                .lock()
                .map_err(|_| anyhow::anyhow!("The driver has failed."))?
                .call(self.job, tool, &arguments)?,
            (Some(Ok(service)), None) => service.request(self.job, &arguments),
            (None, None) => self.run(&arguments)?,
        };
        let (outcome, was_running) = (
            self.job.hide_in_output(&outcome)?,
            !matches!(self.service, Some(Err(_))),
        );
        let probed = Probed {
            subject,
            action,
            outcome: text::clip(&outcome, 1200).into_owned(),
            was_running,
        };
        self.job.observe(&self.probe.observations, json!(probed))?;
        self.job
            .observed
            .lock()
            .into_iter()
            .for_each(|mut observed| observed.push(probed.clone()));
        Ok(outcome)
    }
}
