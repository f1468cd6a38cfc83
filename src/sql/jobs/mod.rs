//! How a pragma's job lives through the statements that the pragma expands into. Only the job's number travels in SQL.
//!
//! An extension cannot run a query, so a job *asks questions*: it writes a SELECT, a statement runs that, and the job is
//! given the answer. The last statement has the job execute on threads of its own, and then commits.
//!
//! ```sql
//! SET VARIABLE __lindel_done = (SELECT __lindel_answer(7, answer) FROM query(__lindel_question(7)) AS asked(answer));
//! ...
//! SELECT outcome.* FROM (SELECT __lindel_commit(7, count(*))::STRUCT(...) AS outcome FROM __lindel_run(7));
//! ```

mod axes;
mod host;
mod outcome;
mod registry;

use std::any::Any;

pub use axes::{ResolvedAxes, row_type};
pub use host::{memory_for_rows, on_all_threads};
pub use outcome::{Outcome, list_text, quoted_text};
pub use registry::Jobs;
use registry::{Held, Stage};

use crate::bail;
use crate::host::{
    Bind, Factory, Interrupts, Lease, Plan, Registry, Result, Signature, Type, TypeId, Value,
};

/// The question of a job that has nothing to ask just now.
pub const NO_QUESTION: &str = "SELECT NULL";

/// The work of one call of a pragma.
pub trait Job: Any + Send {
    /// The next question: a SELECT of one row and one column.
    fn ask(&mut self, factory: Factory) -> Result<String>;
    /// Takes the answer to it.
    fn hear(&mut self, factory: Factory, answer: &Value, answer_type: &Type) -> Result<()>;
    /// Writes the new files where no reader sees them.
    fn execute(self: Box<Self>, lease: &Lease) -> Result<Commit>;
    /// Whether it holds rows, which must not stay in memory for long if its statements end early.
    fn holds_rows(&self) -> bool {
        false
    }
}

/// Puts the new files in their places. Dropping it instead removes them.
pub type Commit = Box<dyn FnOnce(Factory) -> Result<Outcome> + Send>;

/// The signature of a function that only the statements of a job call.
pub fn internal(name: &str, purpose: &str) -> Signature {
    let description = format!("Internal to lindel_write and lindel_optimize: {purpose}.");
    Signature::new(name, description, super::write::EXAMPLE).untyped(&["job"])
}

/// Returns the jobs of this database.
pub fn register(registry: &Registry) -> Result<Jobs> {
    let jobs = Jobs::default();
    let with_jobs = |plan: fn(&Jobs, &Bind) -> Result<Plan>| {
        let jobs = jobs.clone();
        move |bind: &Bind| plan(&jobs, bind)
    };
    let question = internal(
        "__lindel_question",
        "the query whose result a job needs next",
    );
    registry.scalar(question.returns(TypeId::Varchar), with_jobs(plan_question))?;
    let answer = internal("__lindel_answer", "gives a job that result").untyped(&["answer"]);
    registry.scalar(
        answer.returns(TypeId::Boolean).volatile(),
        with_jobs(plan_answer),
    )?;
    let commit =
        internal("__lindel_commit", "swaps the new files of a job in").untyped(&["heartbeats"]);
    registry.scalar(
        commit.returns(TypeId::Varchar).volatile(),
        with_jobs(plan_commit),
    )?;
    let own = jobs.clone();
    registry.background(
        internal("__lindel_run", "writes the new files of a job"),
        move |bind| {
            let held = own.take(bind)?;
            Ok(move |lease: &Lease| held.as_caller(|stage| run(stage, lease)))
        },
    )?;
    Ok(jobs)
}

impl Jobs {
    /// Takes in a job that will ask so many questions, and returns its statements. `columns` declares its result.
    pub fn statements(
        &self,
        caller: &'static str,
        questions: usize,
        columns: &str,
        job: impl FnOnce(u64) -> Box<dyn Job>,
    ) -> Result<Vec<String>> {
        let number = self.add(caller, job)?;
        let asked = format!(
            "SELECT __lindel_answer({number}, answer) FROM query(__lindel_question({number})) AS asked(answer)"
        );
        let mut statements = vec![format!("SET VARIABLE __lindel_done = ({asked})"); questions];
        statements.extend((questions > 0).then(|| "RESET VARIABLE __lindel_done".into()));
        let committed = format!(
            "SELECT __lindel_commit({number}, count(*))::STRUCT({columns}) AS outcome FROM __lindel_run({number})"
        );
        statements.push(format!("SELECT outcome.* FROM ({committed})"));
        Ok(statements)
    }

    /// Lets `visit` see the job that a call names, if that is a `J` and still asking. The caller's plan has to keep the
    /// first part of the result, and with it the job.
    pub fn visit<J: Job, T>(
        &self,
        bind: &Bind,
        visit: impl FnOnce(&mut J) -> Option<T>,
    ) -> Result<(Held, T)> {
        let held = self.take(bind)?;
        let found = held.as_caller(|stage| match stage {
            Stage::Asking { job, .. } => (&mut **job as &mut dyn Any)
                .downcast_mut()
                .and_then(visit)
                .map_or_else(out_of_turn, Ok),
            _ => out_of_turn(),
        })?;
        Ok((held, found))
    }
}

fn out_of_turn<T>() -> Result<T> {
    bail!("its statements were run out of turn, and nothing was changed; run the pragma again")
}

/// This plan is dropped as soon as DuckDB has the text, so the job stays parked unless it fails.
fn plan_question(jobs: &Jobs, bind: &Bind) -> Result<Plan> {
    let held = jobs.take(bind)?;
    let question = held.as_caller(|stage| match stage {
        // DuckDB may bind a statement twice.
        Stage::Asking {
            question: Some(question),
            ..
        } => Ok(question.clone()),
        Stage::Asking { job, question } => Ok(question.insert(job.ask(bind.factory)?).clone()),
        _ => out_of_turn(),
    })?;
    jobs.park(&held)?;
    Plan::constant_text(bind.factory, question)
}

fn plan_answer(jobs: &Jobs, bind: &Bind) -> Result<Plan> {
    let (jobs, held) = (jobs.clone(), jobs.take(bind)?);
    Ok(Plan::new(
        bind.factory.plain(TypeId::Boolean)?,
        move |batch, output| {
            let answers = batch.nullable_arg(1)?;
            held.as_caller(|stage| match stage {
                Stage::Asking {
                    job,
                    question: question @ Some(_),
                } if batch.len() == 1 => {
                    *question = None;
                    job.hear(batch.factory(), &answers.value(0)?, answers.sql_type())
                }
                _ => out_of_turn(),
            })?;
            output.values::<u8>()?.fill(1);
            // After an interrupt, no next statement would come to take the job.
            Interrupts::new(batch.factory()).check_now()?;
            jobs.park(&held)
        },
    ))
}

fn run(stage: &mut Stage, lease: &Lease) -> Result<()> {
    let Stage::Asking {
        job,
        question: None,
    } = std::mem::replace(stage, Stage::Ended)
    else {
        return out_of_turn();
    };
    *stage = Stage::Written(job.execute(lease)?);
    Ok(())
}

fn plan_commit(jobs: &Jobs, bind: &Bind) -> Result<Plan> {
    let held = jobs.take(bind)?;
    Ok(Plan::new(
        bind.factory.plain(TypeId::Varchar)?,
        move |batch, mut output| {
            let outcome = held.as_caller(|stage| match std::mem::replace(stage, Stage::Ended) {
                Stage::Written(commit) if batch.len() == 1 => commit(batch.factory()),
                _ => out_of_turn(),
            })?;
            output.set_bytes(0, outcome.to_string().as_bytes())
        },
    ))
}
