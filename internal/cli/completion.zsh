#compdef stampede
# Tab completion for stampede. In ~/.zshrc: eval "$(stampede completion zsh)"
_stampede() {
	local program=${(Q)words[1]} line found=1
	local -a lines choices
	lines=("${(@f)$(${program/#\~/$HOME} __complete $((CURRENT - 2)) "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
	for line in "${(@)lines[2,-1]}"; do
		choices+=("${${line/$'\t'/:}%:}")
	done
	_describe stampede choices && found=0

	compset -P 1 '--[^=]#='
	case $lines[1] in
	files) _files && found=0 ;;
	folders) _files -/ && found=0 ;;
	esac
	return found
}

if [[ $funcstack[1] == _stampede ]]; then # loaded from a file on fpath
	_stampede "$@"
else
	(($+functions[compdef])) || { autoload -Uz compinit && compinit; }
	compdef _stampede stampede
fi
