//! Shows the libraries' `tracing` events on stderr, when `OVERHAND_LOG` asks for them.

use std::{env, io};

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::console;

const VARIABLE: &str = "OVERHAND_LOG";

/// The variable holds a level, such as `debug`, or a list such as `info,overhand_executor=trace`.
pub fn start() {
    let Some(filter) = env::var(VARIABLE).ok().filter(|text| !text.is_empty()) else { return };
    match filter.parse::<Targets>() {
        Ok(targets) => {
            let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr);
            tracing_subscriber::registry().with(lines).with(targets).init();
        }
        Err(cause) => console::say(format_args!("warning: {VARIABLE} is ignored: {cause}")),
    }
}
