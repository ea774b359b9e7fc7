//! Starting the needs of armed runs, within the limits, and taking in what steps report.

use super::run::Running;
use super::{Engine, Output, RunKey, effects};
use crate::agents;
use crate::config::Caller;
use crate::flow::{Need, Record, Stop, Work};
use crate::job::{self, Cancel, Job, JobEvent};
use crate::view::DiagnosticCode;
use serde_json::Value;
use std::sync::{Arc, Mutex};

/// Word from a running step.
pub struct StepEvent {
    run: RunKey,
    path: String,
    event: JobEvent,
}

fn is_agent(work: &Work) -> bool {
    matches!(work, Work::Agent(_))
}

fn runs_commands(work: &Work) -> bool {
    matches!(work, Work::Effect(effect) if effect.runs_commands())
}

fn perform(work: Work, job: &Job) -> Result<Value, Stop> {
    let waiting = || job.log("Waiting for a git command that the last daemon started.");
    crate::git::orphan_lock::await_inherited(waiting, || job.cancel.is_set())?;

    if let Some(permit) = work.permit().filter(|_| job.worktree_name.is_some()) {
        let mut worktree = job.worktree()?;
        worktree.end_trial()?;
        worktree.grant(&job::commands::grants(job, permit))?;
    }
    match work {
        Work::Agent(agent) => agents::run(&agent, job),
        Work::Effect(effect) => effects::run(&effect, job),
        Work::Known(value) => Ok(value),
    }
}

impl Engine {
    /// Evaluates a run and starts what it needs, until it stands still.
    pub(super) fn advance(&mut self, key: RunKey) {
        loop {
            self.evaluate(key);
            self.to_evaluate.remove(&key);
            if !self.schedule(key) {
                break;
            }
        }
    }

    fn wake_waiting(&mut self) {
        self.to_evaluate.extend(
            self.runs
                .iter()
                .filter(|(_, run)| run.armed.is_some())
                .map(|(key, _)| *key),
        );
    }

    /// Returns whether the run has to be evaluated again.
    fn schedule(&mut self, key: RunKey) -> bool {
        let Some(run) = self.runs.get_mut(&key) else {
            return false;
        };
        for need in &run.needs {
            let Some(step) = run.running.get(&need.path) else {
                continue;
            };
            if let (Work::Agent(agent), Ok(mut messages)) = (&need.work, step.messages.lock()) {
                messages.clone_from(&agent.messages);
            }
            // The user has approved another brief, so work on the old one ends.
            if need.work.permit().map(|permit| permit.serial())
                != step.need.work.permit().map(|permit| permit.serial())
            {
                step.cancel.set();
            }
        }
        let Some(armed) = &mut run.armed else {
            return false;
        };
        let at_gate = run
            .view
            .diagnostics
            .iter()
            .any(|item| matches!(item.code, DiagnosticCode::Gate | DiagnosticCode::Question));
        let passed_unasked = std::mem::replace(&mut armed.gated, at_gate) && !at_gate;
        let mut wanted = std::mem::take(&mut run.needs);
        wanted.retain(|need| {
            !run.running.contains_key(&need.path) && !run.journal.stops.contains_key(&need.path)
        });
        if passed_unasked || (wanted.is_empty() && run.running.is_empty()) {
            run.armed = None;
            return true;
        }
        let caller = armed.caller.clone();
        let mut changed = false;
        for need in wanted {
            // A recorded value changes what the other needs were worked out from.
            if let Work::Known(value) = &need.work {
                let value = value.clone();
                if self.is_first_try(key, &need) {
                    self.finish(key, need, Ok(value));
                }
                return true;
            }
            match &caller {
                Ok(caller) if !self.has_room(key, &need, caller) => continue,
                Ok(caller) if self.is_first_try(key, &need) => self.launch(key, need, caller),
                Ok(_) => {}
                Err(fault) => self.finish(key, need, Err(Stop::Failed(fault.clone()))),
            }
            changed = true;
        }
        changed
    }

    /// Stops a need that comes back although it was met.
    fn is_first_try(&mut self, key: RunKey, need: &Need) -> bool {
        let Some(run) = self.runs.get_mut(&key) else {
            return false;
        };
        let first = run.armed.as_mut().is_some_and(|armed| {
            armed
                .started
                .insert((need.path.clone(), need.digest.clone()))
        });
        if !first {
            let cause = "Its result was written, but the document does not show it. Look for a missing or repeated heading, then retry.";
            run.note(Record::Stopped {
                path: need.path.clone(),
                stop: Stop::Failed(cause.to_owned()),
            });
        }
        first
    }

    fn has_room(&self, key: RunKey, need: &Need, caller: &Caller) -> bool {
        let limits = &caller.settings.limits;
        let alike = self
            .runs
            .values()
            .flat_map(|run| run.running.values())
            .filter(|step| is_agent(&step.need.work) == is_agent(&need.work));
        let room = match &need.work {
            Work::Agent(_) => alike.count() < limits.parallel,
            work if runs_commands(work) => {
                alike.filter(|step| runs_commands(&step.need.work)).count()
                    < limits.parallel_commands
            }
            _ => true,
        };

        let run = &self.runs[&key];
        let is_worktree_taken = need.worktree_name.is_some()
            && run
                .running
                .values()
                .any(|step| step.need.worktree_name == need.worktree_name);
        let in_checkout = self
            .runs
            .values()
            .filter(|other| other.scope.top == run.scope.top);
        let is_checkout_taken = need.changes_the_checkout()
            && in_checkout
                .flat_map(|other| other.running.values())
                .any(|step| step.need.changes_the_checkout());
        room && !is_worktree_taken && !is_checkout_taken
    }

    fn launch(&mut self, key: RunKey, need: Need, caller: &Arc<Caller>) {
        let Some(run) = self.runs.get_mut(&key) else {
            return;
        };
        if matches!(&need.work, Work::Effect(effect) if effect.is_unrepeatable()) {
            let stop = Stop::Failed(
                "It was interrupted, and may have happened already. Check, then retry.".to_owned(),
            );
            run.note(Record::Stopped {
                path: need.path.clone(),
                stop,
            });
        }
        let (cancel, messages) = (
            Cancel::default(),
            Arc::new(Mutex::new(if let Work::Agent(agent) = &need.work {
                agent.messages.clone()
            } else {
                Vec::new()
            })),
        );
        let (report, path) = (Arc::clone(&self.report), need.path.clone());
        let top = need
            .worktree_name
            .as_ref()
            .map_or(run.scope.top.clone(), |worktree_name| {
                crate::worktree::tree_in(&run.folder.worktree(worktree_name))
            });
        let job = Job {
            path: need.path.clone(),
            digest: need.digest.clone(),
            caller: Arc::clone(caller),
            scope: run.scope.at(top, run.workflow.folders),
            home: run.scope.clone(),
            worktree_name: need.worktree_name.clone(),
            observed: Mutex::default(),
            store: self.store.clone(),
            folder: run.folder.clone(),
            cancel: cancel.clone(),
            messages: Arc::clone(&messages),
            spent: Arc::clone(&run.spent),
            budget: run
                .journal
                .budget()
                .unwrap_or(caller.settings.limits.run_tokens),
            report: Box::new(move |event| {
                report(StepEvent {
                    run: key,
                    path: path.clone(),
                    event,
                })
            }),
        };
        let work = need.work.clone();
        run.log(&need.path, &need.label);
        run.running.insert(
            need.path.clone(),
            Running {
                need,
                cancel,
                messages,
            },
        );
        std::thread::spawn(move || {
            let result =
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| perform(work, &job)));
            let result = result.unwrap_or_else(|_| Err(Stop::Failed(super::OWN_FAULT.to_owned())));
            (job.report)(JobEvent::Finished(result.map_err(|stop| {
                if let Stop::Failed(cause) = stop {
                    Stop::Failed(job.caller.redact(&cause))
                } else {
                    stop
                }
            })));
        });
    }

    /// Takes in a step's report. A panic stops that step, which the user can then retry.
    pub fn on_step_event(&mut self, event: StepEvent) {
        let key = event.run;
        let path = event.path.clone();
        if super::catch_panic(|| self.handle_step_event(event)).is_err()
            && let Some(run) = self.runs.get_mut(&key)
        {
            let stop = Stop::Failed(super::OWN_FAULT.to_owned());
            run.note(Record::Stopped { path, stop });
            self.to_evaluate.insert(key);
            self.wake_waiting();
        }
    }

    fn handle_step_event(
        &mut self,
        StepEvent {
            run: key,
            path,
            event,
        }: StepEvent,
    ) {
        let Some(run) = self.runs.get_mut(&key) else {
            return;
        };
        match event {
            JobEvent::Activity(text) => {
                run.log(&path, &text);
                self.outputs.push(Output::Activity {
                    run: key,
                    step: path,
                    text,
                });
            }
            JobEvent::Spent(usage) => {
                run.note(Record::Spent { path, usage });
                self.outputs.push(Output::Changed(key));
            }
            JobEvent::Transaction(commit, done) => drop(
                done.send(
                    self.commit(key, *commit)
                        .map_err(|error| format!("{error:#}")),
                ),
            ),
            JobEvent::Touched(paths) => {
                paths.iter().for_each(|path| self.reread(path));
                self.outputs.push(Output::Touched(paths));
            }
            JobEvent::Editors(reply) => drop(reply.send(self.editors())),
            JobEvent::Finished(result) => {
                let Some(step) = run.running.remove(&path) else {
                    return;
                };
                // A change to the checkout that has been made counts, even if the user has cancelled meanwhile.
                if step.cancel.is_set() && !(step.need.changes_the_checkout() && result.is_ok()) {
                    run.log(&path, "Cancelled.");
                    run.armed
                        .iter_mut()
                        .for_each(|armed| armed.started.retain(|(started, _)| *started != path));
                } else {
                    self.finish(key, step.need, result);
                }
                self.to_evaluate.insert(key);
                self.wake_waiting();
            }
        }
    }

    fn finish(&mut self, key: RunKey, need: Need, result: Result<Value, Stop>) {
        let (path, digest, was_agent) =
            (need.path.clone(), need.digest.clone(), is_agent(&need.work));
        let outcome =
            result.and_then(|value| Ok(self.commit(key, need.finish(value, &super::now()))?));
        let Some(run) = self.runs.get_mut(&key) else {
            return;
        };
        match outcome {
            Ok(()) if was_agent => {
                agents::forget(&run.folder, &path, &digest);
                run.log(
                    &path,
                    &format!(
                        "Done, with {}. The run has used {}.",
                        run.journal.usage.get(&path).copied().unwrap_or_default(),
                        run.spent()
                    ),
                );
            }
            Ok(()) => {}
            Err(stop) => {
                run.log(&path, &format!("Stopped: {stop}"));
                run.note(Record::Stopped { path, stop });
            }
        }
    }

    /// Ends every step, for a daemon that has been told to stop.
    pub fn cancel_all(&mut self) {
        for run in self.runs.values_mut() {
            run.armed = None;
            run.running.values().for_each(|step| step.cancel.set());
        }
    }
}
