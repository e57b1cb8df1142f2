# Tab completion for stampede. In ~/.bashrc: eval "$(stampede completion bash)"
_stampede() {
	# Bash splits a word at = and :, so join what no space sets apart.
	local line=${COMP_LINE:0:COMP_POINT} words=() piece gap
	for piece in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
		gap=${line%%[![:space:]]*}
		line=${line:${#gap}}
		[[ -z $gap && ${#words[@]} -gt 0 ]] || words+=("")
		piece=${line:0:${#piece}}
		line=${line:${#piece}}
		words[${#words[@]} - 1]+=${piece//[\"\']/}
	done

	# Bash replaces only $2, the end of the word.
	local typing=${words[${#words[@]} - 1]} paths word
	local kept=${typing%"$2"}
	COMPREPLY=()
	{
		read -r paths
		while IFS=$'\t' read -r word _; do COMPREPLY+=("${word#"$kept"}"); done
	} < <("${1/#\~/$HOME}" __complete $((${#words[@]} - 2)) "${words[@]:1}" 2>/dev/null)

	case $paths in
	files) paths='file' ;;
	folders) paths=directory ;;
	*) return 0 ;;
	esac
	compopt -o filenames 2>/dev/null # which macOS's bash 3 lacks
	while IFS= read -r word; do COMPREPLY+=("$word"); done < <(compgen -A "$paths" -- "$2")
}
complete -F _stampede stampede
