# Tab completion for stampede. In config.fish: stampede completion fish | source
function __stampede_complete
    set -l words (commandline -opc)
    set -l typing (commandline -ct)
    set -l program (string replace -r '^~/' "$HOME/" -- $words[1])
    set -e words[1]
    set -l lines ($program __complete (count $words) $words (string trim -c '"\'' -- $typing) 2>/dev/null)
    string join \n -- $lines[2..]

    # Fish completes paths for a command that it does not know.
    switch "$lines[1]"
        case files
            complete -C "__stampede_paths $typing"
        case folders
            complete -C "__stampede_paths $typing" | string match -- '*/'
    end
end
complete -c stampede -f -a '(__stampede_complete)'
