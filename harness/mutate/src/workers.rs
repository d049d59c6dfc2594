//! Work that needs a thing of its own for each thread, such as a copy of the tree or a probe.

use crate::Result;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// Gives each item to one of the tools, and returns the results in the items' order. The first error stops all.
pub fn each<Tool: Send, Item: Sync, Done: Send>(
    tools: &mut [Tool],
    items: &[Item],
    work: impl Fn(&mut Tool, &Item) -> Result<Done> + Sync,
) -> Result<Vec<Done>> {
    let next = AtomicUsize::new(0);
    let serve = |tool: &mut Tool| -> Result<Vec<(usize, Done)>> {
        let places =
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|place| *place < items.len());
        let done = places.map(|place| Ok((place, work(tool, &items[place])?))).collect::<Result<_>>();
        done.inspect_err(|_| next.store(items.len(), Ordering::Relaxed))
    };
    let mut done: Vec<_> = at_once(tools, serve)?.into_iter().flatten().collect();
    done.sort_by_key(|(place, _)| *place);
    Ok(done.into_iter().map(|(_, done)| done).collect())
}

/// Runs `work` on all the tools together.
pub fn at_once<Tool: Send, Done: Send>(
    tools: &mut [Tool],
    work: impl Fn(&mut Tool) -> Result<Done> + Sync,
) -> Result<Vec<Done>> {
    thread::scope(|scope| {
        let start =
            |tool| thread::Builder::new().stack_size(pinproof_core::STACK_BYTES).spawn_scoped(scope, || work(tool));
        let threads = tools.iter_mut().map(start).collect::<std::io::Result<Vec<_>>>()?;
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
