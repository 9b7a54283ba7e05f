"""Neovim: a `:terminal` buffer, through the socket that Neovim listens on. It needs no plugin."""

import socket
from collections.abc import Sequence
from typing import Any

import msgspec

from yourturn.jump.plan import Precision
from yourturn.jump.system import LookupFailedError, ProcessInfo, System
from yourturn.jump.terminals import Place, helper_step, tty_owner

_MAX_REPLY_BYTES = 2**16
_REQUEST = 0  # The MessagePack-RPC message type of a request.
# Since Neovim 0.9 the UI is a separate process, which reports its pid when it attaches.
_FIND = """
for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
  if vim.b[buffer].terminal_job_pid == ... then
    local interfaces = {}
    for _, ui in ipairs(vim.api.nvim_list_uis()) do
      local client = ui.chan > 0 and vim.api.nvim_get_chan_info(ui.chan).client or {}
      table.insert(interfaces, tonumber((client.attributes or {}).pid) or 0)
    end
    local title = vim.fn.strcharpart(vim.b[buffer].term_title or '', 0, 500)
    return {buffer, buffer == vim.api.nvim_get_current_buf(), title, interfaces}
  end
end"""
# A hidden buffer gets a new tab, so that the person's windows are not rearranged.
_SELECT = """
local buffer = ...
if not vim.api.nvim_buf_is_valid(buffer) then return false end
local windows = vim.fn.win_findbuf(buffer)
local here = vim.fn.bufwinid(buffer)
if #windows == 0 then
  vim.cmd('tab sbuffer ' .. buffer)
elseif buffer ~= vim.api.nvim_get_current_buf() then
  vim.api.nvim_set_current_win(here ~= -1 and here or windows[1])
end
vim.cmd('startinsert')
return true"""


def find(proc: ProcessInfo, project: str, system: System) -> list[Place]:
    if not (server := tty_owner(proc, "nvim")):
        return []
    # The server's own socket is used, since $NVIM may be inherited from another Neovim.
    if not (address := system.socket(server.pid)):
        raise LookupFailedError("its Neovim listens on no socket, so its buffer cannot be selected")
    job = [proc.pid, *(each.pid for each in proc.ancestors if each.tty == proc.tty)][-1]
    try:
        buffer, focused, title, interfaces = msgspec.convert(
            _lua(address, _FIND, job, system), tuple[int, bool, str, list[int]]
        )
    except msgspec.ValidationError:
        raise LookupFailedError("no buffer of its Neovim has its terminal") from None
    if not interfaces:
        attach = ("nvim", "--remote-ui", "--server", address)
        return [Place("Neovim", Precision.PANE, (), False, attach=attach, title=title)]
    steps = (helper_step("neovim", address, buffer),)
    # If a UI reports no pid, either an older Neovim draws in its own terminal, or a graphical UI is
    # Neovim's parent.
    parent = next(each.pid for each in proc.ancestors[proc.ancestors.index(server) + 1 :])
    own = server.pid if server.tty else parent
    return [
        Place("Neovim", Precision.PANE, steps, focused, client=pid or own, title=title)
        for pid in interfaces
    ]


def select(system: System, address: str, buffer: str) -> object:
    return _lua(address, _SELECT, int(buffer), system)


def _lua(address: str, code: str, argument: int, system: System) -> Any:
    try:
        with socket.socket(socket.AddressFamily["AF_UNIX"]) as link:  # This never runs on Windows.
            link.settimeout(system.timeout)
            link.connect(address)
            # At a prompt Neovim answers only `nvim_get_mode`, and would run any other call much
            # later.
            if _call(link, "nvim_get_mode", ())["blocking"]:
                raise LookupFailedError(
                    "Neovim is waiting for a key, so its buffer was not selected"
                )
            return _call(link, "nvim_exec_lua", (code, [argument]))
    except TimeoutError:
        raise LookupFailedError("Neovim did not answer in time") from None
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise LookupFailedError(f"Neovim could not be asked: {error}") from None


def _call(link: socket.socket, method: str, arguments: Sequence[object]) -> Any:
    link.sendall(msgspec.msgpack.encode([_REQUEST, 0, method, arguments]))
    _, _, error, result = msgspec.msgpack.decode(link.recv(_MAX_REPLY_BYTES))
    if error:
        raise LookupFailedError(f"Neovim refused: {error[-1]}")
    return result
