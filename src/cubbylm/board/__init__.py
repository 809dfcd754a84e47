"""The board: roots and cells, tables that place tokens in them, and admission."""
