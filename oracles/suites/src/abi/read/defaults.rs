//! The values of constants and defaults, from running the subject's code.

use super::program::{self, Function, UNNAMED_ADDRESS, Values};
use super::types::Types;
use super::{Headers, macros, or_unbuilt};
use crate::abi::c::{Preprocessed, lex};
use crate::abi::surface::{Declaration, Setting, Shape, Surface};
use pinproof_scratch::build::{Project, SUBJECT};
use pinproof_scratch::{ContentId, Result};
use std::collections::{BTreeMap, HashSet};

/// A function that returns a struct gives defaults if its name has this in it.
pub const MARK: &str = "default";

pub fn add(
    surface: &mut Surface,
    project: &Project,
    headers: &Headers,
    unit: &Preprocessed,
    types: &Types,
) -> Result<()> {
    let function = |declaration: &Declaration| {
        let (name, Shape::Symbol { of, is_function: true, .. }) = (&declaration.name, &declaration.shape) else {
            return None;
        };
        let arguments = of.call.as_ref()?.parameters.len();
        // Zeros are harmless arguments only where they are copied into a struct of parameters.
        let leaves = types
            .leaves_of_result(name)
            .filter(|_| name.contains(MARK) && (arguments == 0 || name.contains("params")))?;
        Some((declaration.clone(), Function { name: name.clone(), arguments, leaves }))
    };
    let (declared, functions): (Vec<_>, Vec<_>) = surface.declarations.iter().filter_map(function).unzip();
    let enumerators: HashSet<&str> = surface.enumerators().map(|(name, _)| name.as_str()).collect();
    let is_expression =
        |name: &&str| unit.macros.get(name).is_some_and(|found| macros::is_expression(found, unit, &enumerators));
    let constants: Vec<&str> =
        surface.declarations.iter().map(|found| found.name.as_str()).filter(is_expression).collect();

    let mut main = headers.unit(project, &program::main_text(&constants, &functions), &["-std=gnu++17"])?;
    if or_unbuilt(project.object(&main))?.is_err() {
        // One of them is no expression after all.
        let if_it_compiles = |name| {
            let alone = headers.unit(project, &format!("auto value = ({name});\n"), &[])?;
            Ok(or_unbuilt(project.object(&alone))?.is_ok().then_some(name))
        };
        let constants = constants.into_iter().map(if_it_compiles).filter_map(Result::transpose);
        let constants = constants.collect::<Result<Vec<&str>>>()?;
        main = headers.unit(project, &program::main_text(&constants, &functions), &["-std=gnu++17"])?;
    }
    let Values { constants, defaults, definitions } = program::run(project, &main, &functions)?;
    for declaration in &mut surface.declarations {
        if let (Shape::Constant(text), Some(value)) =
            (&mut declaration.shape, constants.as_ref().ok().and_then(|all| all.get(&declaration.name)))
        {
            text.clone_from(value);
        }
    }

    let mut cuts = BTreeMap::<&str, Vec<_>>::new();
    for ((declaration, function), printed) in declared.into_iter().zip(&functions).zip(defaults) {
        let settings = printed.map(|values| {
            let setting = |leaf: &super::types::Leaf| {
                let value = values.get(&leaf.path).cloned().unwrap_or_default();
                let enumerator = leaf.enumerators.iter().find(|(_, number)| number.to_string() == value);
                Setting { field: leaf.path.clone(), enumerator: enumerator.map(|(name, _)| name.clone()), value }
            };
            function.leaves.iter().map(setting).collect::<Vec<_>>()
        });
        let found = definitions
            .iter()
            .find_map(|(source, defined)| Some((source.strip_prefix(SUBJECT)?, defined.get(&function.name)?)));
        let is_all_seen =
            |settings: &Vec<Setting>| settings.iter().all(|setting| !setting.value.contains(UNNAMED_ADDRESS));
        let is_judged = function.arguments == 0 && settings.as_ref().is_ok_and(is_all_seen);
        if let Some((source, definition)) = found.filter(|(_, definition)| is_judged && definition.is_straight) {
            cuts.entry(source).or_default().push(&definition.lines);
        }
        let place =
            found.map_or(declaration.place, |(source, definition)| (source.to_owned(), *definition.lines.start()));
        surface.declarations.push(Declaration { shape: Shape::Defaults(settings), place, ..declaration });
    }
    for (source, lines) in cuts {
        let text = project.tree.read_text(source, project.cache).unwrap_or_default();
        surface.residues.insert(source.to_owned(), residue(&text, lines.into_iter()));
    }
    Ok(())
}

/// A hash of the text without these lines. A directive among them keeps them all.
fn residue<'a>(text: &str, cuts: impl Iterator<Item = &'a std::ops::RangeInclusive<u32>>) -> ContentId {
    let directives = lex(text, 1).directives;
    let cuts: Vec<_> =
        cuts.filter(|lines| !directives.iter().any(|directive| lines.contains(&directive[0].line))).collect();
    let kept = text.lines().zip(1..).filter(|(_, number)| !cuts.iter().any(|lines| lines.contains(number)));
    ContentId::of_value(&kept.map(|(line, _)| line).collect::<Vec<_>>())
}
