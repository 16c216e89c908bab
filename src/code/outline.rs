//! What a folder's code says of its state and of the modules that it calls. None of its resources is evaluated.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use super::disk::Disk;
use super::load::load;
use super::{CodeCache, Root, Seen};
use crate::cloud::CLOUDS;
use crate::evaluate::{self, BackendBlock, Given};
use crate::model::Layout;

pub struct Outline {
    pub backend: Option<BackendBlock>,
    /// The folder in which Terraform runs, from the root module's. None for a unit that Terragrunt has not run here.
    pub working: Option<PathBuf>,
    /// Why a backend may be missing: a file of its own that cannot be read.
    pub fault: Option<String>,
    pub is_surely_a_root: bool,
    /// As `RootModule` has them.
    pub uses: Vec<PathBuf>,
    root: Root,
    pub seen: Seen,
    digest: String,
}

impl CodeCache {
    /// It needs a deep stack. A daemon asks at every pass, so the answer is kept until a file that it rests on changes.
    pub fn outline(&self, root: &Root) -> Result<Arc<Outline>, String> {
        let is_current = |own: &Arc<Outline>| own.root == *root && self.digest(&root.folder, &own.seen) == own.digest;
        if let Some(known) = self.outlines.get(&root.folder).filter(is_current) {
            return Ok(known);
        }
        let (disk, mut given) = (Disk::new(self, &root.folder, root.within.as_deref())?, Given::default());
        let loaded = load(&disk, root, &mut given)?;
        let (layout, is_whole) = (loaded.parsed.code.layout, loaded.tree.module.is_whole);
        let of_the_unit =
            (layout != Layout::Terraform).then(|| evaluate::unit_backend(&disk, &given, CLOUDS)).flatten();
        let (is_surely_a_root, uses) = (loaded.is_surely_a_root(), loaded.uses(&disk));
        let of_the_module = evaluate::backend(Rc::new(loaded.tree), &disk, &given, CLOUDS);
        let outline = Arc::new(Outline {
            fault: loaded.parsed.gaps.first().filter(|_| !is_whole && of_the_unit.is_none()).cloned(),
            backend: merged(of_the_module, of_the_unit),
            working: Some(loaded.working).filter(|own| layout != Layout::Unit || !own.as_os_str().is_empty()),
            is_surely_a_root,
            uses,
            root: root.clone(),
            seen: disk.seen(),
            digest: disk.digest(),
        });
        self.outlines.insert(root.folder.clone(), outline.clone());
        Ok(outline)
    }
}

/// Terragrunt passes its settings to `init`, so they win over those of the module's own block.
fn merged(of_the_module: Option<BackendBlock>, of_the_unit: Option<BackendBlock>) -> Option<BackendBlock> {
    match (of_the_module, of_the_unit) {
        (Some(mut own), Some(unit)) if own.kind == unit.kind => {
            own.settings.extend(unit.settings);
            Some(BackendBlock { settings: own.settings, ..unit })
        }
        (own, unit) => unit.or(own),
    }
}
