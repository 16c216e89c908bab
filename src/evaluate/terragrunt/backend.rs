//! Where a Terragrunt unit keeps its state: its `remote_state`, or the backend in a file that it generates.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::UNIT_FILE;
use crate::evaluate::expression::Env;
use crate::evaluate::value::Value;
use crate::evaluate::{BackendBlock, Evaluator, Files, FrameId, Given, way};
use crate::model::{Clouds, Location};
use crate::terraform::tree::Block;
use crate::terraform::{Syntax, parse_code};

/// None if the unit leaves that to its module.
pub fn unit_backend(files: &dyn Files, given: &Given, clouds: Clouds) -> Option<BackendBlock> {
    let mut evaluator = Evaluator::new(files, given, clouds);
    let own = evaluator.config(Path::new(UNIT_FILE), PathBuf::new(), false).ok()?;
    let included = evaluator.includes(own).into_iter().filter(|(_, strategy, _)| strategy != "no_merge");
    // A unit's own block replaces an included one, and a later `include` an earlier one.
    let frames = Vec::from_iter([Some(own)].into_iter().chain(included.rev().map(|(.., frame)| frame.ok())));
    frames.into_iter().find_map(|frame| match frame {
        Some(frame) => evaluator.backend_of_config(frame),
        None => Some(untold(Location { file: UNIT_FILE.into(), line: 1 })),
    })
}

fn untold(location: Location) -> BackendBlock {
    BackendBlock { kind: String::new(), location, settings: BTreeMap::new(), unset_environment: Default::default() }
}

impl Evaluator<'_> {
    fn backend_of_config(&mut self, frame: FrameId) -> Option<BackendBlock> {
        let (config, env) = self.opened(frame).ok()?;
        let file = way(self.files.root(), &self.absolute(config.name.as_ref().as_ref())).display().to_string();
        let (body, at) = (&config.file.body, |line| Location { file: file.clone(), line });
        let remote_state = match (body.blocks("remote_state").next(), body.argument("remote_state")) {
            (Some(block), _) => Some((block.line, self.as_object(block, &env))),
            (None, written) => written.map(|written| (written.line, self.value(written, &env))),
        };
        if let Some((line, value)) = remote_state {
            let [kind, settings] =
                ["backend", "config"].map(|name| value.entry(&name.into()).ok().flatten().unwrap_or(Value::NULL));
            return Some(self.backend_block(kind.text().unwrap_or_default().to_string(), at(line), settings));
        }
        let may_have_one = |block: &&Block| {
            ["backend", "cloud {", "\"cloud\""].iter().any(|word| config.file.written(&block.span).contains(word))
        };
        let mut generated = body.blocks("generate").filter(may_have_one);
        generated.find_map(|block| self.generated_backend(block, &env, at(block.line)))
    }

    fn generated_backend(&mut self, generate: &Block, env: &Env, location: Location) -> Option<BackendBlock> {
        let [path, contents] =
            ["path", "contents"].map(|name| self.value(generate.argument(name)?, env).text_with_symbols().ok());
        let syntax = Syntax::of(&path.unwrap_or_default());
        let Some(file) = contents.and_then(|text| parse_code(text.as_bytes(), syntax).ok()) else {
            return Some(untold(location));
        };
        let block = file.body.blocks("terraform").find_map(|terraform| self.backend_in(terraform, env))?;
        Some(BackendBlock { location, ..block })
    }
}
