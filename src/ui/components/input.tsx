import { Box, Text } from 'ink';
import type { ReactNode } from 'react';
import { printable } from '../../core/text.ts';
import type { Editor } from '../editor/editor.ts';
import { Rows, windowStart } from './rows.tsx';

export const PROMPT_WIDTH = 2;
export const MENU_ROWS = 6;

export function Input({ rows, placeholder }: { rows: string[]; placeholder: string | undefined }): ReactNode {
  return (
    <Box>
      <Box width={PROMPT_WIDTH} flexShrink={0}>
        <Text bold>›</Text>
      </Box>
      <Box flexDirection="column">
        {placeholder === undefined ? (
          <Rows lines={rows} />
        ) : (
          <Text dimColor wrap="truncate-end">
            {placeholder || ' '}
          </Text>
        )}
      </Box>
    </Box>
  );
}

export function Menu({ menu: { suggestions, selected } }: { menu: NonNullable<Editor['menu']> }): ReactNode {
  const first = windowStart(suggestions.length, selected, MENU_ROWS);
  return suggestions.slice(first, first + MENU_ROWS).map(({ text, detail }, row) => {
    const isSelected = first + row === selected;
    return (
      <Text key={text} wrap="truncate-end" color={isSelected ? 'cyan' : undefined}>
        {isSelected ? '❯' : ' '} {printable(text).padEnd(11)} <Text dimColor={!isSelected}>{detail}</Text>
      </Text>
    );
  });
}
