import { Text } from 'ink';
import type { ReactNode } from 'react';
import stringWidth from 'string-width';

/** A rule with facts set into it. In a narrow window the last ones give way. */
export function StatusLine({ facts, columns }: { facts: string[]; columns: number }): ReactNode {
  const shown = [...facts];
  const label = () => (shown.length ? `── ${shown.join(' · ')} ` : '');
  while (shown.length > 1 && stringWidth(label()) > columns) shown.pop();
  return (
    <Text dimColor wrap="truncate-end">
      {label() + '─'.repeat(Math.max(0, columns - stringWidth(label())))}
    </Text>
  );
}
