//! `locuskit analyze`.

mod cohort;
mod signals;
mod simulated;
mod variants;

use locuskit_io::output::Record;

use crate::support::Scratch;

/// An analysis's `findings.tsv`.
struct FindingsTable(Vec<Record>);

impl FindingsTable {
    /// Runs an analysis into a directory of the same name.
    #[track_caller]
    fn from_command(scratch: &Scratch, arguments: &str) -> Self {
        let name = arguments.split(' ').next().unwrap();
        scratch.run(&format!("analyze {arguments} --out {name}"));
        Self(scratch.table(&format!("{name}/findings.tsv")))
    }

    fn filter_by_question(&self, question: &str) -> impl Iterator<Item = &Record> {
        self.0.iter().filter(move |row| row["question"] == question)
    }

    #[track_caller]
    fn get(&self, question: &str, group: &str, term: &str) -> &Record {
        let mut rows = self
            .filter_by_question(question)
            .filter(|row| row["group"] == group && row["term"] == term);
        rows.next().unwrap_or_else(|| panic!("no {question}, {group}, {term} in {:#?}", self.0))
    }

    /// Each group's hits and size, as `hits/size`.
    #[track_caller]
    fn format_counts(&self, question: &str, group: &str, term: &str) -> String {
        let row = self.get(question, group, term);
        let groups = [("mean1", "n1"), ("mean2", "n2")].into_iter().filter(|(_, n)| row[n] != "NA");
        let shown =
            groups.map(|(mean, n)| format!("{:.0}/{}", row.number(mean) * row.number(n), row[n]));
        shown.collect::<Vec<_>>().join(" ")
    }
}

/// A text table's rows, with spaces between the cells.
fn read_rows(scratch: &Scratch, name: &str) -> Vec<String> {
    scratch.read(name).lines().skip(1).map(|line| line.replace('\t', " ")).collect()
}
