//! Finds out what each module of a crate uses, by parsing its sources.

use proc_macro2::{TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet};
use syn::UseTree;
use syn::visit::{self, Visit};

/// The segments of a path. A full one starts with `crate`, or with the name of another crate.
pub type Segments = Vec<String>;

/// The paths of one module, as they are written there.
#[derive(Default)]
struct Module {
    /// Those of `use` items, of code and of macro arguments. A glob import ends in `*`.
    paths: BTreeSet<Segments>,
    /// What each name that a `use` brings in stands for.
    imported: BTreeMap<String, Segments>,
}

type Modules = BTreeMap<Segments, Module>;

/// For each module, the full path of all that it uses, and of every module on the way there.
/// A source is given with its file's path below `src`.
pub fn uses_by_module(sources: &[(&str, &str)]) -> BTreeMap<Segments, BTreeSet<Segments>> {
    let mut modules = Modules::new();
    for (file, source) in sources {
        let syntax = syn::parse_file(source).unwrap_or_else(|error| panic!("{file}: {error}"));
        let mut collector = Collector {
            modules: &mut modules,
            current: module_of(file),
        };
        collector.module();
        collector.visit_file(&syntax);
    }

    let mut uses = BTreeMap::new();
    for (name, module) in &modules {
        let mut reached = BTreeSet::new();
        for path in &module.paths {
            resolve(&modules, name, path, &mut reached);
        }
        uses.insert(name.clone(), reached);
    }
    uses
}

fn module_of(file: &str) -> Segments {
    let names = file.trim_end_matches(".rs").split(['/', '\\']);
    let names = names.filter(|name| !["mod", "lib"].contains(name));
    ["crate"].into_iter().chain(names).map(From::from).collect()
}

/// Follows a path from the module `from` to where its item is defined, through imports and
/// re-exports. Each place that it passes is added to `reached`.
fn resolve(
    modules: &Modules,
    from: &Segments,
    path: &[String],
    reached: &mut BTreeSet<Segments>,
) -> Segments {
    let mut place = from.clone();
    for (index, name) in path.iter().enumerate() {
        let child = [place.as_slice(), std::slice::from_ref(name)].concat();
        let import = modules
            .get(&place)
            .and_then(|module| module.imported.get(name));
        // In `use anyhow::anyhow`, the first `anyhow` is not the name that the line imports.
        let import = import.filter(|import| import.first() != Some(name));

        place = match (name.as_str(), import) {
            ("crate", _) => vec![name.clone()],
            ("self", _) => place,
            ("super", _) => place[..place.len() - 1].to_vec(),
            _ if modules.contains_key(&child) => child,
            (_, Some(import)) => resolve(modules, &place, import, reached),
            // Another crate, or else a local type, which no rule is about.
            _ if index == 0 => vec![name.clone()],
            _ => child,
        };
        reached.insert(place.clone());
    }
    place
}

struct Collector<'m> {
    modules: &'m mut Modules,
    current: Segments,
}

impl Collector<'_> {
    /// The module that is being read, which is added if it is new.
    fn module(&mut self) -> &mut Module {
        self.modules.entry(self.current.clone()).or_default()
    }

    fn add_use_tree(&mut self, mut path: Segments, tree: &UseTree) {
        let (name, renamed) = match tree {
            UseTree::Path(branch) => {
                path.push(branch.ident.to_string());
                return self.add_use_tree(path, &branch.tree);
            }
            UseTree::Group(group) => {
                for item in &group.items {
                    self.add_use_tree(path.clone(), item);
                }
                return;
            }
            UseTree::Glob(_) => ("*".to_owned(), None),
            UseTree::Name(leaf) => (leaf.ident.to_string(), None),
            UseTree::Rename(leaf) => (leaf.ident.to_string(), Some(leaf.rename.to_string())),
        };

        if name != "self" {
            path.push(name);
        }
        let local_name = renamed.unwrap_or_else(|| path.last().unwrap().clone());
        self.module().imported.insert(local_name, path.clone());
        self.module().paths.insert(path);
    }

    /// A single name is a variable, a local item, or something whose `use` counts already.
    fn add_if_qualified(&mut self, path: Segments) {
        if path.len() > 1 {
            self.module().paths.insert(path);
        }
    }
}

impl Visit<'_> for Collector<'_> {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        self.current.push(item.ident.to_string());
        self.module();
        visit::visit_item_mod(self, item);
        self.current.pop();
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use_tree(Segments::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let names = path.segments.iter().map(|part| part.ident.to_string());
        self.add_if_qualified(names.collect());
        visit::visit_path(self, path);
    }

    /// The arguments of macros and attributes have no syntax tree, so any names that are joined
    /// by `::` count as a path.
    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        let mut path = Segments::new();
        let mut colons = 0;
        for token in tokens.clone() {
            if matches!(&token, TokenTree::Punct(mark) if mark.as_char() == ':') {
                colons += 1;
                continue;
            }

            let continues_path = colons == 2 && matches!(token, TokenTree::Ident(_));
            if !continues_path {
                self.add_if_qualified(std::mem::take(&mut path));
            }
            colons = 0;

            match token {
                TokenTree::Ident(name) => path.push(name.to_string()),
                TokenTree::Group(group) => self.visit_token_stream(&group.stream()),
                TokenTree::Punct(_) | TokenTree::Literal(_) => {}
            }
        }
        self.add_if_qualified(path);
    }
}
