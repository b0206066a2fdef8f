import { Box, Text } from 'ink';
import type { ReactNode } from 'react';
import { printable } from '../../core/text.ts';
import type { Editor } from '../editor/editor.ts';
import { Rows, windowStart } from './rows.tsx';

export const PROMPT_WIDTH = 2;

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

export function Menu({ menu, height }: { menu: NonNullable<Editor['menu']>; height: number }): ReactNode {
  const { suggestions, selected } = menu;
  const first = windowStart(suggestions.length, selected, height);
  return suggestions.slice(first, first + height).map(({ text, detail }, row) => {
    const isSelected = first + row === selected;
    return (
      <Text key={text} wrap="truncate-end" color={isSelected ? 'cyan' : undefined}>
        {isSelected ? '❯' : ' '} {printable(text).padEnd(11)} <Text dimColor={!isSelected}>{detail}</Text>
      </Text>
    );
  });
}
