//! The fenced code blocks of a Markdown page.

pub struct CodeBlock {
    pub language: String,
    pub code: String,
}

pub fn parse_code_blocks(page: &str) -> Vec<CodeBlock> {
    let parse_block = |text: &str| {
        let (language, code) = text.split_once('\n')?;
        Some(CodeBlock { language: language.into(), code: format!("{code}\n") })
    };
    page.split("\n```").skip(1).step_by(2).filter_map(parse_block).collect()
}
