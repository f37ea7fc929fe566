//! The report as one web page that needs no network.
//!
//! The page is fixed, but for the record as JSON and the summary for readers without scripts. Its
//! scripts make elements and text nodes, never markup, so no key or path can become code.

use serde_json::json;

use crate::Report;

const SCRIPT: &str = concat!(
    include_str!("format.js"),
    include_str!("kit.js"),
    include_str!("overview.js"),
    include_str!("timeline.js"),
    include_str!("spread.js"),
    include_str!("ring.js"),
    include_str!("tree.js"),
    include_str!("task.js"),
    include_str!("main.js"),
);

impl Report {
    pub fn page(&self) -> String {
        // Within a script element only `<` can end the text, and JSON has it only in strings.
        let (flow, pipeline, hidden) = (self.flow(), self.pipeline(), self.note_on_hidden());
        let data = json!({ "job": self, "flow": flow, "pipeline": pipeline, "hiddenNote": hidden });
        let data = data.to_string().replace('<', "\\u003c");
        let summary = self.to_string().replace('&', "&amp;").replace('<', "&lt;");
        let style = include_str!("page.css");
        format!(
            include_str!("page.html"),
            style = style,
            summary = summary,
            data = data,
            script = SCRIPT
        )
    }
}
