//! Tests that the steps of a cluster give the same rows, notices and errors as one machine.

use proptest::prelude::*;
use proptest::sample::select;

use super::table::{Choices, ModelTable};
use super::{answer, any_choices, any_setup};
use crate::api::{Count, Counts, First, Ranking, Singles, Top};
use crate::context::Context;
use crate::error::Result;
use crate::input::Input;
use crate::job::cluster::{ClusterAnswer, JobSpec};
use crate::job::count::CountAnswer;
use crate::testing::scheduler::{ClusterInput, Scheduler, any_parallelism};
use crate::testing::setup::{Arrival, Setup, seeded_cases};

type Alone<'a> = &'a dyn Fn(&Context) -> Result<ClusterAnswer>;

/// Runs `job`, and returns its rows or its error as text, along with its notices.
fn heard(context: &Context, job: impl FnOnce(&Context) -> Result<String>) -> (String, Vec<String>) {
    let mut context = context.clone();
    let notices = context.notifier.hold();
    let said = job(&context).unwrap_or_else(|it| it.to_string());
    (said, notices.lock().iter().map(ToString::to_string).collect())
}

fn shown(given: ClusterAnswer) -> Result<String> {
    Ok(match given {
        ClusterAnswer::Ranking(ranking) => {
            format!("{} {:?}", { ranking.records }, answer(Ranking(ranking))?)
        }
        ClusterAnswer::Singles(singles) => {
            format!("{:?}", Singles(*singles).collect::<Result<Vec<_>>>()?)
        }
        ClusterAnswer::Listing(listing) => {
            format!("{} {:?}", listing.stats()?.total(), answer(Counts::of(listing)?)?)
        }
        ClusterAnswer::Totals(_) | ClusterAnswer::Saved => panic!("it has no rows"),
    })
}

proptest! {
    #![proptest_config(seeded_cases(64))]

    #[test]
    fn every_job(
        (setup, parallelism) in (any_setup(), any_parallelism()),
        choices in any_choices(),
        seed: u64,
        [sums, per_group, defers_to_tally]: [bool; 3],
        forced_plan in select(&[None, Some("proof"), Some("two-pass")]),
    ) {
        let mut setup = Setup { arrival: Arrival::Files, ..setup };
        setup.tuning.forced_plan = forced_plan;
        let choices = Choices { has_group: per_group, folds: choices.folds && !per_group, ..choices };
        let table = ModelTable::new(choices.syntax, seed, true);
        let [tallied, ranked] = [choices, Choices { has_group: false, ..choices }]
            .map(|choices| if sums { choices.key().sum(&choices.field("n")) } else { choices.key() });
        let directory = tempfile::tempdir().unwrap();
        for (index, text) in table.files.iter().enumerate() {
            let tally = (setup.tallied >> index & 1 == 1).then(|| Setup { tallied: 0, ..setup }.tally(std::slice::from_ref(text), &tallied));
            std::fs::write(directory.path().join(index.to_string()), tally.as_ref().unwrap_or(text)).unwrap();
        }
        let inputs = || vec![Ok(Input::path(directory.path()))];

        let top = Top::new(3).key(ranked);
        let top = if per_group { top.per(&choices.field("g")) } else { top };
        let count = if defers_to_tally { Count::new() } else { Count::new().key(tallied.clone()) }.min_count(2);
        let first = First::new(20).positions(setup.tallied == 0).key(choices.key());
        let jobs: [(_, Alone); 3] = [
            (JobSpec::top(&top.spec), &|context| top.spec.run(context, inputs()).map(ClusterAnswer::Ranking)),
            (JobSpec::count(&count.spec, CountAnswer::Listing), &|context| count.spec.list(context, inputs()).map(ClusterAnswer::Listing)),
            (JobSpec::first(&first.spec), &|context| Ok(ClusterAnswer::Singles(first.spec.run(context, inputs())?.into()))),
        ];
        for (spec, alone) in jobs {
            let context = || Context::new(&setup.resources()).unwrap();
            let in_steps = heard(&context(), |context| {
                shown(Scheduler { context, spec, parallelism, alter_frames: &mut |_| () }.run(ClusterInput::Files(inputs()))?.answer)
            });
            prop_assert_eq!(in_steps, heard(&context(), |context| shown(alone(context)?)));
        }
    }
}
