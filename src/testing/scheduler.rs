//! Stands in for Spark in tests: runs a cluster job's steps one after another, and reorders the frames between them.

use std::io::{Cursor, Read};

use fastrand::Rng;
use proptest::prelude::*;
use serde::Deserialize;

use crate::context::Context;
use crate::error::Result;
use crate::input::Input;
use crate::job::cluster::{
    ClusterAnswer, ClusterStep, ClusterText, FrameReader, FrameWriter, JobSpec, Parallelism, Scope,
    plan_job, run_answer, run_judge, run_merge, run_scan,
};

pub type Frame = Vec<u8>;

/// The offset of the payload in a frame.
const PAYLOAD: usize = 13;

#[derive(Deserialize)]
struct StagePlan {
    needs_verdict: bool,
    merges: Vec<u32>,
}

pub enum ClusterInput {
    Files(Vec<Result<Input>>),
    /// The text of each task.
    Piped(Vec<Vec<u8>>),
}

pub struct Scheduler<'a> {
    pub context: &'a Context,
    pub spec: JobSpec,
    pub parallelism: Parallelism,
    /// A hook that may change the frames of each scan, listed by task, before they are passed on.
    pub alter_frames: &'a mut dyn FnMut(&mut Vec<Vec<Frame>>),
}

pub struct ClusterOutcome {
    pub answer: ClusterAnswer,
    pub tally: Vec<u8>,
    pub passes: u32,
    /// The bytes that the scans sent.
    pub moved: usize,
}

impl Scheduler<'_> {
    pub fn run(&mut self, source: ClusterInput) -> Result<ClusterOutcome> {
        let (mut files, texts) = match source {
            ClusterInput::Files(inputs) => (inputs.into_iter(), None),
            ClusterInput::Piped(texts) => (Vec::new().into_iter(), Some(texts)),
        };
        let sample =
            |texts: &Vec<Vec<u8>>| ClusterText::Piped(Box::new(Cursor::new(texts[0].clone())));
        let text = texts.as_ref().map_or(ClusterText::Files(&mut files), sample);
        let mut frames =
            written(|out| plan_job(self.context, &self.spec, text, self.parallelism, out))?;
        let tasks = texts.unwrap_or_else(|| frames.split_off(2));

        let (mut passes, mut moved, mut job) = (0, 0, frames[1].clone());
        while let Some(stage_plan) = stage_plan_of(&frames[0]) {
            let scan = |(number, task): (u32, &Frame)| {
                written(|out| run_scan(self.begin(&job, [task.clone()].into())?, number, out))
            };
            let mut scanned = (0..).zip(&tasks).map(scan).collect::<Result<_>>()?;
            (self.alter_frames)(&mut scanned);
            frames = scanned.concat();
            (passes, moved) = (passes + 1, moved + frames.iter().map(Vec::len).sum::<usize>());
            for width in stage_plan.merges {
                let merge = |shard| {
                    let own = frames.iter().filter(|frame| word(frame, 0) % width == shard);
                    written(|out| run_merge(self.begin(&job, own.cloned().collect())?, shard, out))
                };
                frames = (0..width).map(merge).collect::<Result<Vec<_>>>()?.concat();
            }
            if !stage_plan.needs_verdict {
                return self.answer(&job, frames, passes, moved);
            }
            frames = written(|out| run_judge(self.begin(&job, frames)?, out))?;
            job = frames[1].clone();
        }
        self.answer(&job, frames.split_off(2), passes, moved)
    }

    fn answer(
        &self,
        job: &Frame,
        frames: Vec<Frame>,
        passes: u32,
        moved: usize,
    ) -> Result<ClusterOutcome> {
        let mut tally = Vec::new();
        let answer = run_answer(self.begin(job, frames)?, Scope::Whole, &mut |bytes| {
            tally.extend(bytes);
            Ok(())
        })?;
        Ok(ClusterOutcome { answer, tally, passes, moved })
    }

    fn begin(&self, job: &Frame, mut frames: Vec<Frame>) -> Result<ClusterStep> {
        Rng::with_seed(frames.len() as u64).shuffle(&mut frames);
        let input = Cursor::new(job.clone()).chain(Cursor::new(frames.concat()));
        ClusterStep::begin(self.context, &self.spec, FrameReader::new(self.context, input)?)
    }
}

fn word(frame: &[u8], index: usize) -> u32 {
    u32::from_le_bytes(frame.as_chunks().0[index])
}

fn stage_plan_of(frame: &Frame) -> Option<StagePlan> {
    serde_json::from_slice(&frame[PAYLOAD..]).unwrap()
}

fn written(step: impl FnOnce(FrameWriter) -> Result<()>) -> Result<Vec<Frame>> {
    let mut bytes = Vec::new();
    step(FrameWriter::new(&mut bytes))?;
    let (mut rest, mut frames) = (&bytes[..], Vec::new());
    while !rest.is_empty() {
        frames.push(rest.split_off(..8 + word(rest, 1) as usize).unwrap().to_vec());
    }
    Ok(frames)
}

pub fn any_parallelism() -> impl Strategy<Value = Parallelism> {
    (prop_oneof![9 => 1..7u32, 1 => Just(40)], 1..5u32).prop_map(|(tasks, shards)| Parallelism {
        slots: 2,
        tasks: Some(tasks),
        shards: Some(shards),
    })
}
