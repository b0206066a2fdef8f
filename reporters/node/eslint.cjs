// An ESLint formatter.
const { record } = require('./record.cjs');

const ERROR = 2;

module.exports = (results, { maxWarningsExceeded } = {}) => {
  record('eslint', {});
  const lines = [];
  for (const { filePath: file, messages } of results) {
    for (const { severity, ruleId, line, message } of messages) {
      if (severity !== ERROR && !maxWarningsExceeded) continue;
      record('eslint', { kind: 'diagnostic', name: ruleId ?? 'error', status: 'failed', file, line, error: message });
      lines.push(`${file}:${line}: error: ${message}`);
    }
  }
  return lines.join('\n');
};
